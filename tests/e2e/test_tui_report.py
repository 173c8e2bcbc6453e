"""The screen of sear report, driven in tmux, on made-up recordings whose every figure is known."""

import os
import re
import signal
import subprocess

import pytest

from perfdata import CONTEXT_USER, KERNEL, Recording
from support import PROGRAMS, build, need
from terminal import Terminal

BASE, LIBRARY_BASE, KERNEL_BASE = 0x400000, 0x7F0000000000, 0xFFFFFFFF81000000
# Stacks run from the root to the leaf, with their period, thread and processor. The periods sum to 1000.
SAMPLES = [
    ("main parse scan", 400, 100, 0),
    ("main parse", 60, 100, 1),
    ("main emit scan", 170, 101, 1),
    ("main emit", 30, 101, 0),
    ("main descend", 220, 100, 0),
    ("main descend library", 120, 100, 0),
]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The path of a program, and an address inside each of its functions."""
    need("nm")
    path = build(tmp_path_factory.mktemp("screen") / "app", "-O1", "-g", "-no-pie", PROGRAMS / "report_functions.c")
    symbols = [line.split() for line in subprocess.check_output(["nm", "--defined-only", path], text=True).splitlines()]
    return path, {"library": LIBRARY_BASE + 16, **{name: int(address, 16) + 1 for address, _, name in symbols}}


def make_recording(program, second_thread="worker", events=("cycles",)):
    path, addresses = program
    recording = Recording()
    for number, name in enumerate(events):
        recording.event(name, "identifier ip tid time cpu period callchain", ids=[number + 1], config=number)
    recording.comm(100, "app")
    recording.comm(100, second_thread, tid=101)
    recording.mmap(100, BASE, 0x10000, str(path), kind="mmap")
    recording.mmap(100, LIBRARY_BASE, 0x1000, "/absent/libgone.so")
    for stack, period, tid, cpu in SAMPLES:
        add_sample(recording, [addresses[name] for name in reversed(stack.split())], period=period, tid=tid, cpu=cpu)
    return recording


def add_sample(recording, chain, event=0, tid=100, **values):
    recording.sample(recording.events[event], identifier=event + 1, ip=chain[0], pid=100, tid=tid, time=10,
                     callchain=[CONTEXT_USER, *chain], **values)


@pytest.fixture
def report(sear, program):
    """Opens the screen, on the usual recording unless the test has written one."""
    screens = []

    def start(*args, **options):
        if not os.path.exists("perf.data"):
            make_recording(program).write()
        screens.append(Terminal(sear.path, "report", *args, **options))
        screens[-1].wait_for("Samples: ")
        return screens[-1]

    yield start
    for screen in screens:
        screen.close()


def row(*words):
    """Matches a whole line of these words."""
    return re.compile(r"^ *" + " +".join(map(re.escape, " ".join(words).split())) + " *$", re.M)


def test_a_terminal_gets_the_screen_and_a_pipe_gets_text(report, sear):
    screen = report("--no-children")
    screen.wait_for(row("+ 40.00% app app [.] scan"))
    assert "Samples: 6 of 'cycles'" in screen.lines()[0] and "? help" in screen.lines()[-1]
    screen.press("q")
    assert screen.wait_exit() == 0
    assert sear("report") == sear("report", "--stdio")


def test_tui_without_a_terminal_says_what_to_do(sear, program):
    make_recording(program).write()
    assert "--stdio" in sear.fails("report", "--tui", start_new_session=True)


def test_a_dumb_terminal_gets_text(sear, program):
    make_recording(program).write()
    with Terminal(sear.path, "report", "-g", "none", "-s", "dso", env={"TERM": "dumb"}) as screen:
        assert screen.wait_exit() == 0
        screen.wait_for("libgone.so")


def test_the_recording_may_come_through_a_pipe(sear, program):
    make_recording(program).write(pipe=True)
    with Terminal("sh", "-c", f"cat perf.data | {sear.path} report -i -") as screen:
        screen.wait_for(row("+ 40.00% app app [.] scan"))
        screen.press("o")
        screen.wait_for(row("+ 80.00% 0.00% app app [.] main"))


@pytest.mark.parametrize("key", ["h", "?"])
def test_help_fits_the_smallest_screen(report, key):
    screen = report()
    screen.press(key)
    assert "This help; quit" in screen.wait_for("Fold or unfold this row")
    screen.press("Escape")
    screen.wait_gone("Fold or unfold")


def test_call_chains_fold_and_unfold(report):
    screen = report("--no-children", "-s", "sym")
    screen.press("Enter")
    text = screen.wait_for(row("- 57.00% [.] scan"))
    assert "parse" not in text.split("descend")[0]
    screen.press("e")
    screen.wait_for(re.compile(r"- 40.00% parse\n +main\n +- 17.00% emit\n +main\n"))
    screen.press("c")
    screen.wait_gone("main")
    screen.press("E")
    screen.wait_for(row("- 22.00% descend"))
    screen.press("C")
    screen.wait_gone("main")
    screen.press("+")
    screen.wait_for(row("+ 57.00% scan"))


def test_the_direction_and_the_children_switch(report):
    screen = report("-s", "sym")
    screen.wait_for(row("+ 100.00% 0.00% [.] main"))
    screen.press("e")
    screen.wait_for(re.compile(r"- 46.00% parse\n +40.00% scan\n"))
    screen.press("C", "o", "r", "Home", "e")
    assert "callees first" in screen.wait_for(re.compile(r"- 40.00% parse\n +main\n"))
    assert "Children" not in screen.text()


def test_a_hierarchy_unfolds_level_by_level_down_to_the_call_chains(report):
    screen = report("--hierarchy")
    assert "Command / Shared Object / Symbol" in screen.wait_for(row("+ 20.00% worker"))
    screen.press("Enter")
    screen.wait_for(row("+ 12.00% libgone.so"))
    screen.press("Down", "Enter")
    screen.wait_for(row("+ 40.00% [.] scan"))
    screen.press("Down", "e")
    screen.wait_for(re.compile(r"- 40.00% main\n +parse\n +scan\n"))
    screen.press("C", "/", "e", "m")
    assert "app" not in screen.wait_for(row("+ 3.00% [.] emit")).split("worker")[0]
    screen.press("Escape")
    screen.wait_gone("Filter")
    screen.press("H")
    screen.wait_for(row("+ 17.00% worker app [.] scan"))


def test_the_filter_acts_as_it_is_typed(report):
    screen = report("--no-children")
    screen.type("/sc")
    assert "descend" in screen.wait_gone("parse")
    screen.type("a")
    assert screen.wait_gone("descend").count("[.] scan") == 2
    screen.type("q")
    screen.wait_for("No row matches")
    screen.press("BSpace", "Enter")
    screen.wait_for("Filter: sca  (Left")
    screen.press("Left")
    screen.wait_for("descend")


def test_zooms_nest_and_back_out_to_the_same_row(report):
    screen = report("--no-children")
    screen.press("Down", "t")
    assert "worker" not in screen.wait_for("Zoom: command app")
    screen.press("d")
    assert "libgone" not in screen.wait_for("Zoom: command app, library app")
    screen.press("Left")
    screen.wait_for("libgone")
    screen.press("Escape")
    screen.wait_for("worker")
    assert "descend" in screen.selected()


def test_zooming_into_a_function_keeps_the_stacks_through_it(report):
    screen = report("-s", "sym")
    screen.type("/emit")
    screen.press("Enter", "S", "Left")
    assert "parse" not in screen.wait_for(row("+ 20.00% 0.00% [.] main"))
    screen.wait_for(row("+ 17.00% 17.00% [.] scan"))


def test_the_menu_zooms_into_a_thread(report):
    screen = report("--no-children", "-s", "pid")
    screen.press("Down", "m")
    screen.wait_for("Zoom into thread worker")
    screen.press("Enter")
    assert "100:app" not in screen.wait_for("Zoom: thread worker (101)")


def test_k_zooms_into_the_kernel(report, program):
    recording = make_recording(program)
    recording.mmap(-1, KERNEL_BASE, 0x1000000, "[kernel.kallsyms]_text", KERNEL_BASE, misc=KERNEL)
    recording.sample(recording.events[0], KERNEL, identifier=1, ip=KERNEL_BASE + 64, pid=100, tid=100, time=10,
                     period=1000, callchain=[])
    recording.write()
    screen = report("--no-children")
    screen.press("k")
    text = screen.wait_for("Zoom: library [kernel.kallsyms]")
    assert "50.00%" in text and "scan" not in text


def test_the_sort_order_changes(report):
    screen = report("--no-children", "-s", "dso")
    screen.press("s", *["Down"] * 6, "Enter")
    screen.wait_for(row("+ 20.00% 101:worker"))
    screen.press("s", "End", "Enter", "c", "p", "u", "Enter")
    screen.wait_for(row("+ 23.00% 001"))
    screen.press("s", "End", "Enter", "x", "x", "Enter")
    screen.wait_for("no sort key 'xx'")
    screen.press("q")
    screen.wait_for(row("+ 23.00% 001"))


def test_a_limit_hides_light_rows(report):
    screen = report("--no-children")
    screen.press("L", "1", "5", "Enter")
    assert "descend" in screen.wait_gone("libgone")


def test_tab_goes_through_the_events(report, program):
    recording = make_recording(program, events=("cycles", "instructions"))
    add_sample(recording, [program[1]["host"]], event=1, period=5)
    recording.write()
    screen = report("--no-children")
    screen.press("Tab")
    assert "'instructions' (2/2)" in screen.wait_for(row("+ 100.00% app app [.] host"))
    screen.press("BTab")
    screen.wait_for("'cycles' (1/2)")


def test_paging_the_mouse_and_resizing(report, program):
    recording = make_recording(program)
    for number in range(200):
        add_sample(recording, [LIBRARY_BASE + 0x100 + number], period=10**6 - number)
    recording.write()
    screen = report("--no-children", "-s", "sym", "-g", "graph,0")
    screen.press("NPage")
    screen.wait_selected(f"{0x100 + 21:016x}")
    screen.wheel()
    screen.wait_selected(f"{0x100 + 24:016x}")
    screen.click(10, 4)
    screen.wait_selected(f"{0x100 + 26:016x}")
    screen.click(10, 4)
    screen.wait_selected("- ")
    screen.press("End")
    screen.wait_selected("emit")
    for width, height in (120, 40), (3, 2), (60, 10):
        screen.resize(width, height)
        screen.wait_until(lambda text: width < 10 or len(text.splitlines()[-1]) == width - 1, "the status line")
    screen.wait_selected("emit")


def test_a_annotates_and_f_draws_a_flame_graph(report):
    need("objdump")
    screen = report("--no-children")
    screen.press("a")
    screen.wait_for(re.compile(r"\bret"))
    screen.press("q")
    screen.wait_for("Shared Object")
    screen.press("f")
    screen.wait_until(lambda text: "Shared Object" not in text and re.search("emit.*parse|parse.*emit", text))
    screen.press("q")
    screen.wait_for("Shared Object")


def test_the_status_line_warns_of_lost_samples_and_then_gives_a_tip(report, program):
    recording = make_recording(program)
    recording.record("lost_samples", recording.words(2), identifier=1)
    recording.write()
    screen = report()
    assert "2 samples of 'cycles' (25.00%) were lost" in screen.wait_for("were lost").splitlines()[-1]
    screen.press("w", "q")
    screen.wait_for("Tip: ")


def test_the_status_line_warns_of_truncated_stacks(sear):
    program = build("deep", "-O1", "-x", "c", write_deep_program())
    done = sear.run("record", "--call-graph", "dwarf,1024", program)
    if done.returncode:
        pytest.skip(f"cannot record here: {done.stderr}")
    with Terminal(sear.path, "report") as screen:
        screen.wait_for("Samples: ")
        screen.press("w")
        screen.wait_for("of the stacks are truncated")


def write_deep_program():
    with open("deep.c", "w") as source:
        source.write("int main(void) { volatile char pad[1 << 17]; for (long i = 0; i < 2e8; i++) pad[0] = i; }")
    return "deep.c"


@pytest.mark.parametrize("locale, shown", [("C.UTF-8", "名前?[2J?"), ("C", "???[2J?")])
def test_names_stay_text_and_keep_the_columns_straight(report, program, locale, shown):
    make_recording(program, second_thread="名前\x1b[2J\u202e").write()
    screen = report("--no-children", env={"LC_ALL": locale})
    screen.wait_for(row("+ 17.00%", shown, "app [.] scan"))
    assert len({line.replace("名前", "wide").index("[.]") for line in screen.lines() if "[.]" in line}) == 1
    screen.press("?")
    assert screen.wait_for("Keys").isascii() == (locale == "C")


@pytest.mark.parametrize("env, is_colored", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "vt100"}, False)])
def test_the_selection_shows_with_and_without_colour(report, env, is_colored):
    screen = report("--no-children", env=env)
    screen.wait_selected("scan")
    assert bool(re.search(r"\x1b\[[34][0-8]", screen.styled())) == is_colored


def modes(screen):
    settings = subprocess.check_output(["stty", "-a", "-F", screen.ask("pane_tty")], text=True)
    return [screen.ask("alternate_on"), screen.ask("cursor_flag"), screen.ask("mouse_any_flag"),
            " -echo " not in settings and "-icanon" not in settings and "intr = ^C" in settings]


RESTORED, TAKEN = ["0", "1", "0", True], ["1", "0", "1", False]


@pytest.mark.parametrize("end", ["q", "C-c", signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_the_terminal_is_restored_at_every_end(report, end):
    screen = report()
    assert modes(screen) == TAKEN
    if isinstance(end, str):
        screen.press(end)
    else:
        os.kill(screen.pid, end)
    assert screen.wait_exit() == (0 if isinstance(end, str) else 128 + end)
    assert modes(screen) == RESTORED


def test_the_terminal_is_restored_while_suspended(sear, program):
    make_recording(program).write()
    with Terminal("sh", "-mc", f"{sear.path} report; echo suspended; read line; fg") as screen:
        screen.wait_for("Samples: ")
        screen.press("C-z")
        screen.wait_for("suspended")
        assert modes(screen) == RESTORED
        screen.press("Enter")
        screen.wait_for("Samples: ")
        assert modes(screen) == TAKEN
        screen.press("Down")
        screen.wait_selected("parse")


def sort_by(screen, keys):
    screen.press("s", "End", "Enter")
    screen.type(keys + "\n")


def test_other_sort_keys_need_no_second_reading(sear, program):
    make_recording(program).write(pipe=True)
    source = (PROGRAMS / "report_functions.c").read_text().splitlines()
    with Terminal("sh", "-c", f"cat perf.data | {sear.path} report -i -") as screen:
        screen.wait_for("Samples: ")
        for keys, wanted in [("cpu", "23.00% 001"), ("tid", "20.00% 101:worker"), ("tgid", "100.00% 100:app"),
                             ("srcline", f"57.00% report_functions.c:{source.index('FUNCTION(scan)') + 1}"),
                             ("srcfile", "88.00% report_functions.c"), ("sym", "57.00% [.] scan")]:
            sort_by(screen, keys)
            screen.wait_for(row("+", wanted))


@pytest.mark.parametrize("options, keys, samples", [
    ("-s sym", "", 7), ("-s sym", "Tab", 5), ("-s comm,sym", "", 4), ("-s comm,sym", "Down", 3), ("-s cpu,sym", "", 4),
    ("-s comm,sym", "Down t s Down Enter Home", 3), ("-s sym", "/ e m i t Enter S Left Home", 3),
])
def test_an_annotation_counts_the_samples_of_its_row(report, program, options, keys, samples):
    need("objdump")
    recording = make_recording(program, events=("cycles", "instructions"))
    for caller, count, event, thread in ("parse", 3, 0, 0), ("emit", 2, 0, 1), ("parse", 5, 1, 0):
        for _ in range(count):
            add_sample(recording, [program[1]["scan"], program[1][caller]], event, 100 + thread, cpu=thread, period=99)
    recording.write()
    screen = report("--no-children", *options.split())
    screen.press(*keys.split(), "a")
    screen.wait_for(re.compile(rf"\b{samples} samples of"))


def test_rows_that_tie_are_in_the_order_of_their_addresses(report, program):
    recording = make_recording(program)
    for number in range(500):
        add_sample(recording, [LIBRARY_BASE + 0x100 + number * 7 % 500], period=10**4)
    recording.write()
    screen = report("--no-children", "-s", "sym", "-g", "graph,0")

    def shows_in_order(first):
        addresses = [int(found, 16) for found in re.findall(r"\[\.\] 0x(\w+)", screen.wait_for(f"{first:016x}"))]
        return addresses[:10] == list(range(addresses[0], addresses[0] + 10))

    assert shows_in_order(0x100)
    screen.press(*["NPage"] * 9, "r")
    screen.wait_for("callers first")
    screen.wait_selected(f"{0x100 + 9 * 21:016x}")
    assert shows_in_order(0x100 + 9 * 21)
    screen.press("Enter", "Down", "Down")
    screen.wait_selected(f"{0x100 + 9 * 21 + 1:016x}")
    screen.press("End")
    assert shows_in_order(0x100 + 499)
