"""sear report, on made-up recordings whose every figure is known, and beside perf."""

import os
import pty
import re
import shutil
import struct
import subprocess
from collections import namedtuple

import pytest

from perfdata import CONTEXT_KERNEL, CONTEXT_USER, GUEST_KERNEL, KERNEL, RAW, Recording
from support import PROGRAMS, build, need

Sample = namedtuple("Sample", "stack period tid cpu event", defaults=(100, 0, 0))

# Stacks run from the root to the leaf. The periods sum to 1000, and no two rows or branches weigh the same.
SAMPLES = [
    Sample("main parse scan", 310),
    Sample("main parse scan", 100, cpu=1),
    Sample("main parse", 53),
    Sample("main emit scan", 170, tid=101, cpu=1),
    Sample("main emit", 29, tid=101),
    Sample("main descend descend descend", 211),
    Sample("main descend descend emit", 123),
    Sample("main host", 4),
]
BASE = 0x400000
KERNEL_BASE = 0xFFFFFFFF81000000
SECOND = 10**9
USER_CONTEXT = 2**64 - 512
IP, TID, TIME, CALLCHAIN, ID, CPU, PERIOD = 1, 2, 4, 32, 64, 128, 256
MMAP, COMM, SAMPLE, LOST_SAMPLES = 1, 3, 9, 13


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The path of a program, and an address inside each of its functions."""
    need("nm")
    path = build(tmp_path_factory.mktemp("report") / "app", "-O1", "-g", "-no-pie", PROGRAMS / "report_functions.c")
    symbols = [line.split() for line in subprocess.check_output(["nm", "--defined-only", path], text=True).splitlines()]
    return path, {name: int(address, 16) + 1 for address, _, name in symbols}


def padded(text):
    return text.encode() + b"\0" * (8 - len(text.encode()) % 8)


def record(kind, body):
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def sideband(kind, body, tid=100):
    return record(kind, body + struct.pack("<IIQQQ", 100, tid, 1, 1, 0))


def sample_record(sample, time, addresses):
    chain = [addresses.get(name) or int(name, 16) for name in reversed(sample.stack.split())]
    fields = struct.pack("<QIIQQQQ", chain[0], 100, sample.tid, time, sample.event + 1, sample.cpu, sample.period)
    return record(SAMPLE, fields + struct.pack(f"<{len(chain) + 2}Q", len(chain) + 1, USER_CONTEXT, *chain))


def write_recording(program, samples, lost=0):
    """Writes perf.data: cpu-clock and task-clock, threads 100 and 101, and a sample each second from the first on."""
    path, addresses = program
    data = sideband(COMM, struct.pack("<II", 100, 100) + padded("app"))
    data += sideband(COMM, struct.pack("<II", 100, 101) + padded("worker"), tid=101)
    data += sideband(MMAP, struct.pack("<IIQQQ", 100, 100, BASE, 0x10000, 0) + padded(str(path)))
    data += sideband(MMAP, struct.pack("<IIQQQ", 100, 100, 0x7F0000000000, 0x10000, 0) + padded("/absent/libgone.so"))
    data += sideband(LOST_SAMPLES, struct.pack("<Q", lost)) if lost else b""
    data += b"".join(sample_record(sample, (i + 1) * SECOND, addresses) for i, sample in enumerate(samples))

    fields, sample_id_all = IP | TID | TIME | CALLCHAIN | ID | CPU | PERIOD, 1 << 18
    attrs = b"".join(
        struct.pack("<IIQQQQQ48xQQ", 1, 96, event, 1, fields, 0, sample_id_all, 104 + 8 * event, 8) for event in (0, 1)
    )
    header = b"PERFILE2" + struct.pack("<6Q48x", 104, 112, 120, len(attrs), 120 + len(attrs), len(data))
    with open("perf.data", "wb") as file:
        file.write(header + struct.pack("<QQ", 1, 2) + attrs + data)


@pytest.fixture
def recording(program):
    write_recording(program, SAMPLES)


def rows(text):
    """The words of each row of the tables."""
    return [line.split() for line in text.splitlines() if re.match(r" +[\d.]+% ", line)]


def without_tip(text):
    return re.sub(r"# \(.*\)\n", "", text)


def assert_equals_perf(sear, perf, *options):
    """Returns the text."""
    arguments = ["report", "--stdio", "-i", "perf.data", *options]
    text = sear(*arguments)
    assert without_tip(text) == without_tip(perf(*arguments))
    return text


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-n --show-total-period",
        "-q",
        "--no-children",
        "--no-children -G",
        "--no-children --sort sym",
        "--sort sym",
        "--sort pid,dso -g callee",
        "--sort cpu,comm --no-children",
        "--sort +cpu -g none",
        "-g none",
        "-g graph,15",
        "-g graph,0,2,count --sort dso",
        "-g fractal",
        "-g fractal,30,period",
        "-g fractal,30,count --no-children",
        "-g flat --no-children",
        "-g flat,0.5,1,callee",
        "-g folded,count",
        "-g address --no-children",
        "--max-stack 2 --no-children",
        "--percent-limit 15",
        "-d app --no-children",
        "-d app,libgone.so",
        "-S scan --no-children",
        "-S scan,emit --no-children --percentage relative",
        "-c worker --no-children",
        "--tid 101 --no-children",
        "--pid 100",
        "--time 2,4.5 --no-children",
        "--max-stack 2",
        "--max-stack 3 -g callee",
        "--no-inline -f",
        "-g none -F overhead,sym",
        "-g none -F sym,overhead_children",
        "-F +period,sample",
        "--no-children -F +period,cpu",
        "--no-children -F sample,period,sym",
        "--no-children -F sym,overhead -s dso",
        "--no-children -F comm,overhead_sys,overhead_us,overhead_guest_sys,overhead_guest_us,overhead_children",
        "--no-children -F sym,comm -c app",
        "-g none -F sample,sym -s sym --percent-limit 10",
        "-F overhead -g none",
        "--no-children -s sample,sym",
        "--no-children -s sym,overhead",
        "-g none -t , -n",
        "-t a -s pid,cpu,sym --no-children",
        "-g none -w 12,5,3,20,6 -n",
        "-g none -w 4,20,2,2,7",
        "--show-cpu-utilization -n --show-total-period",
        "--stdio-color always -g graph,0",
        "--stdio-color never",
        "-p pars -g none",
        "-p pars -x --no-children",
        "--symbol-filter sc",
        "--no-children --percentage relative -q sc",
        "--no-children --ignore-callees parse",
        "--no-children -s time,sym --time-quantum 2s",
        "--no-children -s time --ns",
        "-H -g none",
        "--hierarchy -g none -q -n --show-total-period -s sym,comm,cpu",
        "-H -g none -s pid,sym --stdio-color always",
        "-H -g none -s {comm,dso},sym",
        "-H -g none -s comm",
        "-H -g none -t , -n",
        "-H -g none --percent-limit 25",
        "-H -g none --percent-limit 50",
    ],
)
def test_text_equals_that_of_perf(sear, perf, recording, options):
    assert_equals_perf(sear, perf, *options.split())


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-n",
        "--group",
        "--group -n --children -g none",
        "-U",
        "-U --children",
        "-v",
        "-v -H -g none",
        "--group -t ; -n",
        "--group -H -g none",
        "--group --group-sort-idx 1 -s dso,cpu",
    ],
)
def test_two_events_unknown_code_and_lost_samples_equal_perf(sear, perf, program, options):
    others = [Sample("main 7f0000001234", 70), Sample("main dead0000", 9), Sample("main parse", 5, event=1)]
    write_recording(program, SAMPLES + others, lost=3)
    assert "# Total Lost Samples: 3\n" in assert_equals_perf(sear, perf, "--no-children", *options.split())


def machine(sample_type="ip tid time cpu period", **attr):
    """A recording from two sockets, with a kernel and a process, and its one event."""
    made = Recording()
    event = made.event("cycles", sample_type, **attr)
    made.feature("nrcpus", 2, 2)
    made.feature("cpu_topology", ["0", "1"], ["0", "1"], (0, 0, 0, 1))
    made.mmap(-1, KERNEL_BASE, 0x100000, "[kernel.kallsyms]_text", KERNEL_BASE, misc=KERNEL, kind="mmap")
    made.comm(7, "worker")
    made.mmap(7, BASE, 0x10000, "/bin/worker")
    return made, event


@pytest.mark.parametrize(
    "options",
    [
        "--show-cpu-utilization -s comm",
        "--socket-filter 1",
        "--header",
        "--header -I",
        "-C 1 --percentage absolute",
        "--header-only",
        "--stats",
        "--stats --no-skip-empty",
        "-D",
    ],
)
def test_kernel_guest_and_user_samples_equal_perf(sear, perf, options):
    made, event = machine()
    made.sample(event, pid=7, ip=BASE + 16, time=1, period=50)
    made.sample(event, KERNEL, pid=7, ip=KERNEL_BASE + 16, time=2, period=30, cpu=1)
    made.sample(event, GUEST_KERNEL, pid=8, ip=KERNEL_BASE + 32, time=3, period=20)
    made.write()
    assert_equals_perf(sear, perf, "--symfs", ".", *options.split())


def test_kernel_names_from_kallsyms_equal_perf(sear, perf, scratch):
    made, event = machine()
    made.sample(event, KERNEL, pid=7, ip=KERNEL_BASE + 0x110, time=1)
    made.write()
    names = {0: "_text", 0x100: "busy", 0x200: "idle"}
    (scratch / "names").write_text("".join(f"{KERNEL_BASE + at:x} T {name}\n" for at, name in names.items()))
    assert "[k] busy" in assert_equals_perf(sear, perf, "--kallsyms", "names")


@pytest.mark.parametrize("option", ["-k", "--vmlinux"])
def test_kernel_names_from_an_image_equal_perf(sear, perf, scratch, option):
    (scratch / "kernel.s").write_text(
        ".text\n" + "".join(f".globl {name}\n.type {name},%function\n{name}: .skip 256\n.size {name},256\n"
                            for name in ("_text", "busy", "idle")))
    build("vmlinux", "kernel.s", "-nostdlib", "-static", f"-Wl,-Ttext={KERNEL_BASE:#x},-e,_text,--build-id=none")
    made, event = machine()
    made.sample(event, KERNEL, pid=7, ip=KERNEL_BASE + 0x110, time=1)
    made.write()
    assert "[k] busy" in assert_equals_perf(sear, perf, option, "vmlinux")


def test_symfs_equals_perf(sear, perf, program, scratch):
    (scratch / "root/bin").mkdir(parents=True)
    shutil.copy(program[0], scratch / "root/bin/worker")
    made, event = machine()
    pid = 5_000_000  # No process has it. perf would look for the file in the mount namespace of one that did.
    made.comm(pid, "worker")
    made.mmap(pid, BASE, 0x10000, "/bin/worker")
    made.sample(event, pid=pid, ip=program[1]["scan"], time=1)
    made.write()
    assert "[.] scan" in assert_equals_perf(sear, perf, "--symfs", "root")


def test_stream_equals_perf(sear, perf):
    made, event = machine("ip tid time period callchain")
    made.sample(event, pid=7, ip=BASE + 16, time=1, callchain=[CONTEXT_USER, BASE + 16, BASE + 32])
    stream = made.pipe_bytes()
    text, expected = (tool("report", "--stdio", "-i", "-", input=stream, text=False).decode() for tool in (sear, perf))
    assert rows(text) and without_tip(text) == without_tip(expected)


@pytest.mark.parametrize("options", ["-b", "--no-branch-stack", "-H", "-F overhead,symbol_to"])
def test_branches_equal_perf(sear, perf, options):
    made, event = machine("ip tid time cpu period branch_stack", branch_sample_type="any")
    near, far = (BASE + 16, BASE + 32, {"cycles": 3}), (BASE + 48, BASE + 64, {"cycles": 9})
    made.sample(event, pid=7, ip=BASE + 16, time=1, branch_stack=[near, far, near])
    made.feature("branch_stack")
    made.write()
    assert_equals_perf(sear, perf, *options.split())


@pytest.mark.parametrize("options", ["", "-s mem,sym", "-n -s tlb"])
def test_memory_mode_equals_perf(sear, perf, options):
    made, event = machine("ip tid time addr cpu period weight data_src", type=RAW)
    for time, (weight, source) in enumerate([(40, 0x68100142), (300, 0x68100842)], 1):
        made.sample(event, pid=7, ip=BASE + time, addr=0x5000 + time, time=time, weight=weight, data_src=source)
    made.write()
    assert "# Total weight : 340" in assert_equals_perf(sear, perf, "--mem-mode", *options.split())


def test_unmapped_caller_takes_the_mark_of_the_frame_before_it_as_in_perf(sear, perf):
    made, event = machine("ip tid time period callchain")
    chain = [CONTEXT_KERNEL, KERNEL_BASE + 16, CONTEXT_USER, 0x99, BASE + 16, 0x77]
    made.sample(event, KERNEL, pid=7, ip=KERNEL_BASE + 16, time=1, callchain=chain)
    made.write()
    assert_equals_perf(sear, perf, "--symfs", ".", "-g", "none")


def test_caller_is_shown_at_its_address_in_the_latest_mapping(sear, perf):
    made, event = machine("ip tid time period callchain")
    made.sample(event, pid=7, ip=BASE + 16, time=1, period=3, callchain=[CONTEXT_USER, BASE + 16, BASE + 32])
    made.mmap(7, 2 * BASE, 0x10000, "/bin/worker", time=2)
    made.sample(event, pid=7, ip=2 * BASE + 48, time=3, callchain=[CONTEXT_USER, 2 * BASE + 48, 2 * BASE + 64])
    made.write()
    assert f"{2 * BASE + 64:#x}" in assert_equals_perf(sear, perf, "--no-children")


def test_script_finds_an_instruction_by_its_address(sear, perf, program, recording):
    arguments = ["script", "-i", "perf.data", "-F", "tid,ip,sym", "-G", "-S", hex(program[1]["parse"])]
    assert "parse" in sear(*arguments) and sear(*arguments) == perf(*arguments)


@pytest.mark.parametrize("option, count", [("--inline", 1), ("--no-inline", 0)])
def test_inlined_function_in_an_unwound_stack_equals_perf(sear, perf, program, option, count):
    if os.uname().machine != "x86_64":
        pytest.skip("the registers are those of x86-64")
    made = Recording()
    frame_stack_and_instruction = 0b111 << 6
    event = made.event("cycles", "ip tid time period callchain regs_user stack_user", exclude_callchain_user=1,
                       sample_regs_user=frame_stack_and_instruction, sample_stack_user=64)
    made.feature("arch", "x86_64")
    made.comm(7, "app")
    made.mmap(7, BASE, 0x10000, str(program[0]), kind="mmap")
    ip = program[1]["host"]
    made.sample(event, pid=7, ip=ip, time=1, regs_user=[0, 0x7000, ip], stack_user=bytes(64))
    made.write()
    assert assert_equals_perf(sear, perf, option, "--no-children", "--max-stack", 1).count("helper (inlined)") == count


@pytest.mark.parametrize("style", ["graph", "fractal", "folded"])
def test_branches_of_equal_weight_come_in_the_order_of_perf(sear, perf, program, style):
    write_recording(program, [Sample(f"main {name}", 1) for name in ("emit", "host", "parse", "descend", "scan")])
    assert_equals_perf(sear, perf, "-s", "comm", "-g", style)


def test_event_without_samples_is_shown_on_request(sear, perf, recording):
    assert "task-clock" in assert_equals_perf(sear, perf, "--no-skip-empty", "-g", "none")


@pytest.mark.parametrize("options", ["", "-g fractal,callee", "--no-children", "-g folded", "--percent-limit 30"])
def test_call_trees_of_a_hierarchy_equal_perf(sear, perf, program, options):
    """perf loses the names of these trees' functions, so the code has none."""
    stacks = ["7f0000000010 7f0000000020", "7f0000000010 7f0000000030", "7f0000000010"]
    write_recording(program, [Sample(stack, 7**i, tid=100 + i // 2) for i, stack in enumerate(stacks)])
    assert_equals_perf(sear, perf, "-H", "-s", "comm,dso", *options.split())


def test_hierarchy_names_its_call_trees_and_sums_what_the_filter_shows(sear, recording):
    text = sear("report", "-H", "-s", "comm,sym", "-S", "scan", "-g", "folded")
    assert rows(text)[:2] == [["41.00%", "app"], ["41.00%", "[.]", "scan"]]
    assert "41.00% main;parse;scan\n" in text


@pytest.mark.parametrize("options", ["", "--no-children"])
def test_deep_chain_is_cut_as_in_perf_with_a_warning(sear, perf, program, options):
    write_recording(program, [Sample("main " + "descend " * 140 + "scan", 1)])
    assert_equals_perf(sear, perf, *options.split())
    assert "cut to 127 frames" in sear.run("report").stderr
    whole = sear.run("report", "--max-stack", 200, "-g", "folded", "-s", "comm")
    assert whole.stdout.count("descend") == 140 and "cut" not in whole.stderr


@pytest.mark.parametrize(
    "config",
    [
        "[report]\nchildren = false\nsort_order = sym,pid\npercent-limit = 10",
        "[call-graph]\nprint-type = fractal\norder = callee\nthreshold = 20\nprint-limit = 9",
        "[call-graph]\nsort-key = address\n[report]\nchildren = no",
        "[hist]\npercentage = relative\n[report]\nchildren = off",
        "[report]\nskip-empty = false",
    ],
)
def test_configuration_equals_that_of_perf(sear, perf, recording, scratch, config):
    plain = sear("report", "--tid", "100")
    (scratch / ".perfconfig").write_text(config + "\n")
    assert assert_equals_perf(sear, perf, "--tid", "100") != plain


def test_command_line_overrides_the_configuration(sear, recording, scratch):
    plain = sear("report")
    (scratch / ".perfconfig").write_text("[report]\nchildren = false\n[call-graph]\nprint-type = flat\n")
    assert sear("report", "--children", "-g", "graph") == plain


def test_bad_configuration_is_located(sear, recording, scratch):
    (scratch / ".perfconfig").write_text("[call-graph]\norder = sideways\n")
    message = sear.fails("report")
    assert ".perfconfig" in message and "'sideways'" in message


def test_terminal_gets_colours(sear, recording):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([sear.path, "report", "--stdio", "-q", "-g", "none", "-s", "dso"], stdout=terminal,
                   env=environment, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        text = b""
        while b"app" not in text:
            text += shown.read(4096)
    assert b"\033[31m 100.00%\033[m" in text


@pytest.mark.parametrize("option, word, meant", [("-d", "libgone", "libgone.so"), ("-S", "parsee", "parse"),
                                                 ("-c", "work", "worker")])
def test_name_that_matches_nothing_gets_a_suggestion(sear, program, option, word, meant):
    write_recording(program, SAMPLES + [Sample("main 7f0000001234", 70)])
    assert f"did you mean '{meant}'" in sear.run("report", option, word).stderr


def test_lost_samples_are_stated_though_none_is_left(sear, program):
    write_recording(program, [], lost=3)
    assert re.search(r"lost 3 |3 samples", sear.run("report").stderr)


def test_children_count_a_recursion_once(sear, recording):
    assert rows(sear("report", "-g", "none", "-n", "--sort", "sym")) == [
        ["100.00%", "0.00%", "0", "[.]", "main"],
        ["58.00%", "58.00%", "3", "[.]", "scan"],
        ["46.30%", "5.30%", "1", "[.]", "parse"],
        ["33.40%", "21.10%", "1", "[.]", "descend"],
        ["32.20%", "15.20%", "2", "[.]", "emit"],
        ["0.40%", "0.40%", "1", "[.]", "host"],
    ]


def test_function_filter_keeps_what_the_function_called(sear, recording):
    assert rows(sear("report", "-g", "none", "-S", "parse")) == [["46.30%", "5.30%", "app", "app"]]
    relative = sear("report", "-g", "none", "-S", "parse", "--percentage", "relative")
    assert rows(relative)[0][0] == "100.00%"


def test_library_filter_shows_no_rows_of_other_libraries(sear, program):
    write_recording(program, [Sample("7f0000001234 main scan", 1)])
    assert {row[-1] for row in rows(sear("report", "-g", "none", "-d", "app"))} == {"main", "scan"}


def test_cpu_filter_narrows_the_total(sear, recording):
    text = sear("report", "-C", "1-3", "--no-children", "--sort", "comm")
    assert "# Event count (approx.): 270\n" in text
    assert rows(text) == [["62.96%", "worker"], ["37.04%", "app"]]


def test_flat_chain_shows_only_the_samples_that_end_with_it(sear, recording):
    assert re.search(r" 5\.30%\n +main\n +parse\n\n", sear("report", "-g", "flat", "--sort", "dso"))


def test_names_come_from_a_file(sear, recording, scratch):
    (scratch / "names").write_bytes(b"host\r\nparse\r\n")
    text = sear("report", "-g", "none", "--no-children", "-S", "file://names")
    assert [row[-1] for row in rows(text)] == ["parse", "host"]


def test_parts_of_the_time_share_no_sample(sear, program):
    write_recording(program, [Sample("main", 1)] * 11)
    counts = [rows(sear("report", "-n", "--time", part))[0][2] for part in ("50%/1", "50%-100%", "10%/1,10%/10")]
    assert counts == ["5", "6", "3"]


def test_frame_pointer_stacks_show_inlined_functions_on_request(sear, program):
    write_recording(program, [Sample("main host", 1)])
    arguments = ["report", "--no-children", "-g", "folded,caller"]
    assert "100.00% main;host\n" in sear(*arguments)
    assert "100.00% main;host;helper (inlined)\n" in sear(*arguments, "--inline")


def test_tree_deeper_than_a_word_has_bits_keeps_its_bars(sear, program):
    depth = 70
    write_recording(program, [Sample("main " + "descend " * (i + 1) + "scan", 1) for i in range(depth)])
    lines = sear("report", "--no-children", "-g", "graph,0,caller", "--sort", "comm").splitlines()
    assert max(line.count("|") for line in lines) == depth - 1


def test_text_does_not_depend_on_the_number_of_threads(sear, program):
    names = ["parse", "scan", "emit", "descend", "host"]
    stacks = [" ".join(["main"] + [names[i // 5**level % 5] for level in range(6)]) for i in range(15000)]
    write_recording(program, [Sample(stack, 1, tid=100 + i % 2) for i, stack in enumerate(stacks)])
    one, many = (sear("report", env={**os.environ, "SEAR_THREADS": count}) for count in ("1", "5"))
    assert "# Samples: 15K of event" in one
    assert one == many


def test_filter_that_matches_nothing_says_so(sear, recording):
    done = sear.run("report", "-d", "libnone.so")
    assert done.returncode == 0 and not rows(done.stdout)
    assert "matches the filter" in done.stderr


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--sort comm,colour", "'colour'"),
        ("--sort ,", "empty"),
        ("--sort symbol_from", "branches"),
        ("-g graph,sideways", "'sideways'"),
        ("-g graph,101", "'101'"),
        ("-g graph,1,2.5", "'2.5'"),
        ("--percentage half", "'half'"),
        ("--pid me", "'me'"),
        ("-C 3-1", "'3-1'"),
        ("--time 5,2", "'5,2'"),
        ("--time 50%/3", "'50%/3'"),
        ("-S file://absent", "absent"),
        ("-b", "no branch stacks"),
        ("--mem-mode", "no data sources"),
        ("-H -F overhead", "together"),
        ("-F ,", "empty"),
        ("-t .", "'.'"),
        ("-w 8,wide", "'wide'"),
        ("-x", "-p"),
        ("--ignore-callees (", "'('"),
        ("--time-quantum 0ms", "'0ms'"),
        ("--stdio-color blue", "'blue'"),
        ("--socket-filter left", "'left'"),
        ("perf.data", "-i FILE"),
        ("--total-cycles", "total-cycles"),
    ],
)
def test_bad_option_is_named(sear, recording, options, cause):
    assert cause in sear.fails("report", *options.split())
