"""sear report, on made-up recordings whose every figure is known, and beside perf."""

import os
import re
import struct
import subprocess
from collections import namedtuple

import pytest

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


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-n --show-total-period",
        "-q",
        "--no-children",
        "--no-children -G",
        "--no-children --sort sym",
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
    ],
)
def test_text_equals_that_of_perf(sear, perf, recording, options):
    arguments = ["report", "--stdio", "-i", "perf.data", *options.split()]
    assert without_tip(sear(*arguments)) == without_tip(perf(*arguments))


@pytest.mark.parametrize("options", ["", "-n", "--group", "--group -n --children -g none"])
def test_two_events_unknown_code_and_lost_samples_equal_perf(sear, perf, program, options):
    others = [Sample("main 7f0000001234", 70), Sample("main dead0000", 9), Sample("main parse", 5, event=1)]
    write_recording(program, SAMPLES + others, lost=3)
    arguments = ["report", "--stdio", "-i", "perf.data", "--no-children", *options.split()]
    text = sear(*arguments)
    assert "# Total Lost Samples: 3\n" in text
    assert without_tip(text) == without_tip(perf(*arguments))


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


def test_tree_under_a_symbol_keeps_its_root(sear, program):
    write_recording(program, [Sample("main parse scan", 1)])
    assert re.search(r"\[\.\] scan\n +\|\n +---main\n +parse\n +scan\n", sear("report", "--sort", "sym"))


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
        ("--total-cycles", "total-cycles"),
    ],
)
def test_bad_option_is_named(sear, recording, options, cause):
    assert cause in sear.fails("report", *options.split())
