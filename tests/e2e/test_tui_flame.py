"""The flame graph of the report's screen, on stacks that are made by hand."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from perfdata import CONTEXT_KERNEL, CONTEXT_USER, KERNEL, USER, Recording
from support import build
from terminal import Terminal, styled_runs

BASE = 0x400000
KERNEL_ADDRESS = 0xffffffff81000100
LONG_NAME = "long_" + "abcdefghij" * 12 + "_end"
STACKS = {
    "main parse scan": 400,
    "main parse": 100,
    "main render scan": 100,
    "main render paint KERNEL": 200,
    f"main {LONG_NAME}": 199,
    "main speck": 1,
}


def record(stacks):
    names = {name for stack in stacks for name in stack.split()} - {"KERNEL"}
    Path("empty.c").write_text("".join(f"int {name}(void) {{ return 0; }}\n" for name in sorted(names)))
    program = build("work", "-O0", "-no-pie", "empty.c")
    symbols = re.findall(r"(\w+) T (\w+)", subprocess.check_output(["nm", program], text=True))
    addresses = {name: int(address, 16) + 4 for address, name in symbols}
    recording = Recording()
    event = recording.event("cycles", "ip tid time period callchain")
    recording.comm(7, "worker")
    recording.mmap(7, BASE, 0x10000, str(program), kind="mmap")
    for stack, period in stacks.items():
        chain = [CONTEXT_USER] + [addresses[name] for name in reversed(stack.split()) if name != "KERNEL"]
        in_kernel = "KERNEL" in stack
        chain = [CONTEXT_KERNEL, KERNEL_ADDRESS] * in_kernel + chain
        recording.sample(event, KERNEL if in_kernel else USER, pid=7, ip=chain[1], time=1000, period=period,
                         callchain=chain)
    recording.write("perf.data")


@contextmanager
def flame_of(sear, stacks, *flags, **options):
    record(stacks)
    with Terminal(sear.path, "report", *flags, **options) as screen:
        screen.wait_for("Symbol")
        screen.press("f")
        screen.wait_for("Flame graph")
        yield screen


@pytest.fixture
def flame(sear):
    with flame_of(sear, STACKS) as screen:
        wait_status(screen, "100.00% (self 0.00%) main")
        yield screen


def wait_status(screen, wanted):
    screen.wait_until(lambda text: text.splitlines()[-1].startswith(wanted), f"the status {wanted!r}")


def edges(screen, depth):
    """The columns at which the frames of that depth start, with their names."""
    return [(match.start(), match[1]) for match in re.finditer(r"[▏|>](\w*)", screen.lines()[2 + depth])]


@pytest.mark.parametrize("flags", [(), ("--no-children",), ("--sort", "symbol")])
def test_widths_follow_the_weights_whatever_the_report_shows(sear, flags):
    with flame_of(sear, STACKS, *flags) as screen:
        assert [edges(screen, depth) for depth in range(3)] == [[(0, "all")], [(0, "worker")], [(0, "main")]]
        assert edges(screen, 3) == [(0, "parse"), (40, "render"), (64, LONG_NAME[:14])]
        assert edges(screen, 4) == [(0, "scan"), (40, "paint"), (56, "scan")]


def test_the_selection_of_the_report_is_selected_at_its_widest(sear):
    with flame_of(sear, STACKS, "--no-children") as screen:
        wait_status(screen, "40.00% (self 40.00%) scan")


def test_arrows_move_and_the_status_line_follows(flame):
    for key, status in [("Down", "50.00% (self 10.00%) parse"), ("Down", "40.00% (self 40.00%) scan"),
                        ("Right", "20.00% (self 0.00%) paint"), ("Down", "20.00% (self 20.00%) kernel"),
                        ("Up", "20.00% (self 0.00%) paint"), ("Left", "40.00%"), ("Home", "100.00% (self 0.00%) all")]:
        flame.press(key)
        wait_status(flame, status)


def test_enter_zooms_and_backspace_undoes_it(flame):
    flame.press("Down", "Right", "Enter")
    flame.wait_gone("parse")
    assert edges(flame, 4) == [(0, "paint"), (53, "scan")]
    flame.press("BSpace")
    flame.wait_for("parse")


def test_a_click_selects_and_a_second_one_zooms(flame):
    flame.click(45, 5)
    wait_status(flame, "30.00% (self 0.00%) render")
    flame.click(45, 5)
    flame.wait_gone("parse")
    flame.press("Escape")
    flame.wait_for("parse")


def test_tab_reaches_a_frame_narrower_than_a_cell(flame):
    flame.press("Down", "BTab")
    wait_status(flame, "0.10% (self 0.10%) speck")
    flame.press("Enter")
    flame.wait_for(">speck")


def test_a_long_name_is_shown_whole(flame):
    flame.press("Down", "Right", "Right")
    wait_status(flame, "19.90%")
    assert LONG_NAME in "".join(flame.lines())


@pytest.mark.parametrize("pattern, share", [("scan", "50.00"), ("parse|scan", "60.00"), ("absent[", "0.00")])
def test_a_search_counts_each_stack_once(flame, pattern, share):
    flame.type(f"/{pattern}\n")
    flame.wait_for(f" {share}% match")


def test_the_next_match_is_found_outside_the_zoom(flame):
    flame.type("/scan\n")
    wait_status(flame, "40.00%")
    flame.press("Enter", "n")
    wait_status(flame, "10.00% (self 10.00%) scan")
    assert "render" in flame.text()


def test_kinds_differ_in_colour(flame):
    colours = [row[0][1].get("back") or row[1][1].get("back") for row in styled_runs(flame.styled())[3:8:2]]
    assert len(set(colours)) == 3
    assert re.search("thread +native +kernel", flame.lines()[1])


def test_kinds_differ_without_colour_or_unicode(sear):
    with flame_of(sear, STACKS, env={"LC_ALL": "C", "NO_COLOR": "1"}) as screen:
        text = screen.text()
        assert "|worker###" in text and "|parse---" in text and "===" in screen.lines()[7] and text.isascii()
        assert "# thread  - native  = kernel" in text


@pytest.mark.parametrize("locale, ending", [("C", "*-"), ("C.UTF-8", "\u2026-")])
def test_a_cut_name_ends_in_a_mark(sear, locale, ending):
    with flame_of(sear, {f"main {LONG_NAME}": 1}, env={"LC_ALL": locale, "NO_COLOR": "1"}) as screen:
        assert screen.lines()[5][1:] == LONG_NAME[:77] + ending


def test_a_deep_stack_scrolls(sear):
    with flame_of(sear, {"main " + " ".join(f"level{n:02}" for n in range(60)): 1}) as screen:
        screen.press("Home")
        screen.wait_for("Levels 1-21 of 63")
        screen.press("End")
        screen.wait_for("Levels 43-63 of 63")
        screen.wheel(down=False)
        wait_status(screen, "100.00% (self 0.00%) level56")


def test_a_resize_lays_it_out_again(flame):
    flame.resize(2, 2)
    flame.press("Down", "Right")
    flame.resize(120, 30)
    flame.wait_until(lambda text: "parse" in text and (60, "render") in edges(flame, 3))


def test_help_opens_and_q_returns_to_the_report(flame):
    flame.press("?")
    flame.wait_for("Undo the last zoom")
    flame.press("q", "q")
    flame.wait_for("Symbol")
