"""Names for JIT code, from perf maps and from jitdump files."""

import os
import platform
import shutil
import struct
import subprocess
import time
from itertools import groupby
from pathlib import Path

import pytest

from perfdata import Recording
from support import PROGRAMS, ROOT, build, need

PID = 4194999  # above any that the kernel gives
CODE = 0x7000_0000
MS = 1_000_000
MONOTONIC = {"use_clockid": 1, "clockid": time.CLOCK_MONOTONIC}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root")


class Dump:
    """A file after the jitdump specification."""

    def __init__(self, order="<", begun=0, counts_cycles=False):
        self.order = order
        self.data = struct.pack(order + "6IQQ", 0x4A695444, 1, 40, 62, 0, PID, begun, counts_cycles)

    def add(self, kind, stamp, shape, *values, tail=b""):
        body = struct.pack(self.order + shape, *values) + tail
        self.data += struct.pack(self.order + "IIQ", kind, 16 + len(body), stamp) + body
        return self

    def load(self, stamp, name, address=CODE, index=0):
        return self.add(0, stamp, "II4Q", PID, PID, address, address, 256, index,
                        tail=name.encode() + bytes(1 + 256))

    def move(self, stamp, old, new, index=0):
        return self.add(1, stamp, "II5Q", PID, PID, new, old, new, 256, index)

    def lines(self, *entries):
        tail = b"".join(struct.pack(self.order + "QII", CODE + offset, line, 0) + file + b"\0"
                        for offset, line, file in entries)
        return self.add(2, 0, "QQ", CODE, len(entries), tail=tail)


def recording_of(samples, dump=None, marked_at=1, **attr):
    """Each sample is a time and an offset in the code."""
    recording = Recording()
    event = recording.event("cycles", **attr)
    recording.comm(PID, "vm")
    recording.mmap(PID, CODE, 0x10000, "//anon")
    if dump:
        path = Path(f"jit-{PID}.dump").resolve()
        path.write_bytes(dump.data)
        recording.mmap(PID, 0x1000, 0x1000, str(path), time=marked_at)
    for stamp, offset in samples:
        recording.sample(event, pid=PID, ip=CODE + offset, time=stamp)
    return recording


def names(sear, *args):
    """The name of each sample, and the warnings."""
    done = sear.run("script", "-F", "ip,sym", *args)
    assert done.returncode == 0, done.stderr
    return [line.split(None, 1)[1] for line in done.stdout.splitlines()], done.stderr


@pytest.fixture
def perf_map():
    path = Path(f"/tmp/perf-{PID}.map")
    yield path
    path.unlink(missing_ok=True)


def test_perf_map_is_printed_as_perf_prints_it(sear, perf, perf_map):
    perf_map.write_text(f"{CODE:x} 10 JS:*f a.js:1\nrubbish\n0x{CODE + 16:016x} 0x0010 void A.b(int, long)\n"
                        f"{CODE + 32:x} 10 _ZN1a1bEv\n")
    recording_of([(1, 0), (2, 15), (3, 16), (4, 16), (5, 17), (6, 0x30), (7, 33), (8, 1), (9, 1), (10, 33)]).write()
    for command in (["script"], ["script", "-F", "ip,sym,symoff,dso"], ["report", "--stdio", "-q"]):
        assert sear(*command) == perf(*command)


def test_later_line_of_a_perf_map_wins_with_a_warning(sear, perf_map):
    perf_map.write_text(f"{CODE:x} 100 old\n{CODE + 16:x} 10 new\x1b[m")
    recording_of([(1, 0), (2, 16), (3, 32)]).write()
    found, warnings = names(sear)
    assert found == ["old", "new?[m", "old"] and "several names" in warnings


def make_link(path):
    Path("target").write_text(f"{CODE:x} 10 planted\n")
    path.symlink_to(Path("target").resolve())


def make_huge(path):
    path.touch()
    os.truncate(path, 1 << 40)


def make_foreign(path):
    path.write_text(f"{CODE:x} 10 planted\n")
    os.chown(path, 12345, 12345)


@pytest.mark.parametrize("make, reason", [(os.mkfifo, "not a regular file"), (make_link, "a link"),
                                          (make_huge, "larger than"),
                                          pytest.param(make_foreign, "user 12345", marks=as_root)])
def test_untrustworthy_perf_map_is_refused(sear, perf_map, make, reason):
    make(perf_map)
    recording_of([(1, 0)]).write()
    found, warnings = names(sear)
    assert found == ["[unknown]"] and reason in warnings


@pytest.mark.parametrize("order", "<>")
def test_functions_that_take_turns_keep_their_names(sear, order):
    dump = Dump(order).load(10, "a").load(20, "b", index=1).move(30, CODE, CODE + 512, 1).load(40, "c", index=2)
    recording_of([(9, 0), (10, 0), (19, 0), (20, 0), (29, 512), (30, 512), (40, 0), (41, 256)], dump,
                 **MONOTONIC).write()
    assert names(sear) == (["[unknown]", "a", "a", "b", "[unknown]", "b", "c", "[unknown]"], "")


def test_jitdump_cut_anywhere_gives_what_is_whole(sear):
    dump = Dump().load(10, "a")
    whole = len(dump.data)
    data = dump.load(20, "b", CODE + 256).data
    for size in (0, 20, 40, whole - 1, whole, whole + 7, whole + 17, len(data) - 1):
        dump.data = data[:size]
        recording_of([(30, 0), (31, 256)], dump, **MONOTONIC).write()
        assert names(sear)[0] == ["a" if size >= whole else "[unknown]", "[unknown]"]


def test_a_longer_header_and_unknown_records_are_skipped_and_nothing_follows_the_close(sear):
    dump = Dump()
    dump.data = dump.data[:8] + struct.pack("<I", 48) + dump.data[12:] + b"reserved"
    dump.add(77, 5, "Q", 1).load(10, "a").add(3, 15, "").load(20, "stale")
    dump.data += b"\1\0\0\0" * 8
    recording_of([(30, 0)], dump, **MONOTONIC).write()
    assert names(sear) == (["a"], "")


def test_other_clock_is_estimated_from_the_marker_with_a_warning(sear):
    dump = Dump(begun=9000 * MS).load(9001 * MS, "a").load(9100 * MS, "b").load(9100 * MS, "only", CODE + 256)
    samples = [(550 * MS, 0), (601 * MS, 0), (602 * MS, 256), (650 * MS, 0)]
    recording_of(samples, dump, marked_at=500 * MS).write()
    found, warnings = names(sear)
    assert found == ["a", "[unknown]", "only", "b"] and "-k 1" in warnings
    recording_of(samples, dump, marked_at=0).write()
    found, warnings = names(sear)
    assert found == ["[unknown]", "[unknown]", "only", "[unknown]"] and "left unnamed" in warnings


def test_cycles_are_converted_as_the_recording_says(sear):
    dump = Dump(counts_cycles=True).load(400, "a").load(800, "b", index=1)
    recording = recording_of([(1199, 0), (1200, 0)], dump)
    assert "processor cycles" in sear.fails("inject", "--jit", "-i", recording.write(), "-o", "out.data")
    recording.record("time_conv", recording.words(10, 256, 1000))  # time = 1000 + cycles / 4
    recording.records.insert(0, recording.records.pop())
    sear("inject", "--jit", "-i", recording.write(), "-o", "out.data")
    Path(f"jit-{PID}.dump").rename("away")
    assert names(sear, "-i", "out.data")[0] == ["a", "b"]
    Path("away").rename(f"jit-{PID}.dump")
    assert names(sear) == (["a", "b"], "")


@pytest.mark.parametrize("bias", [0, 0x40])
def test_lines_come_from_debug_entries_and_move_with_the_code(sear, bias):
    dump = Dump().lines((bias, 7, b"a.js"), (bias + 16, 8, b"\xff"), (bias + 32, 3, b"b.js"))
    dump.load(10, "f").move(20, CODE, CODE + 512)
    recording_of([(11, 15), (12, 16), (21, 512 + 32)], dump, **MONOTONIC).write()
    assert sear("script", "-F", "ip,srcline").split()[1::2] == ["a.js:7", "a.js:8", "b.js:3"]


def injected_lines(*offsets):
    return subprocess.check_output(["addr2line", "-se", f"jitted-{PID}-0.so", *(hex(0x80 + n) for n in offsets)],
                                   text=True).split()


@pytest.mark.parametrize("bias", [0, 0x40])
def test_lines_may_come_in_any_order_and_long_before_their_load(sear, bias):
    need("addr2line")
    dump = Dump().lines((bias, 7, b"a.js"), (bias + 32, 3, b"b.js"), (bias + 16, 8, b"a.js"))
    dump.load(9, "of another thread", CODE + 512, 1).load(10, "f")
    recording_of([(11, 15), (12, 16), (13, 32)], dump, **MONOTONIC).write()
    sear("inject", "--jit", "-i", "perf.data", "-o", "out.data")
    expected = ["a.js:7", "a.js:8", "b.js:3"]
    assert sear("script", "-F", "ip,srcline").split()[1::2] == injected_lines(15, 16, 32) == expected


@pytest.mark.parametrize("is_header_first", [True, False], ids=["as specified", "as V8 writes"])
def test_inject_finds_the_header_of_the_unwind_data_at_either_end(sear, is_header_first):
    need("objcopy")
    header, frames = b"\1\x1b\3\x3b" + bytes(8), struct.pack("<II", 12, 0) + b"\1zR" + bytes(9)
    data = header + frames if is_header_first else frames + header
    dump = Dump().add(4, 9, "3Q", len(data), len(header), 0, tail=data).load(10, "f")
    sear("inject", "--jit", "-i", recording_of([(11, 0)], dump, **MONOTONIC).write(), "-o", "out.data")
    for section, expected in (".eh_frame_hdr", header), (".eh_frame", frames):
        subprocess.run(["objcopy", "-I", "elf64-little", "--dump-section", f"{section}=part", f"jitted-{PID}-0.so",
                        "rest"], check=True)
        assert Path("part").read_bytes() == expected


def test_entries_that_are_out_of_step_give_no_line(sear):
    dump = Dump().lines((0, 7, b"freed\0memory in place of a name"), (16, 8, b"a.js")).load(10, "f")
    recording_of([(11, 20)], dump, **MONOTONIC).write()
    assert ":7" not in sear("script", "-F", "ip,srcline")


@pytest.mark.parametrize("file, name", [("julia.jitdump", "julia_include_0"),
                                        ("dotnet-cut-short.jitdump",
                                         "stub<1> AllocateTemporaryEntryPoints<PRECODE_STUB>")])
def test_public_jitdump_names_its_first_code(sear, corpus, file, name):
    dump = Dump()
    dump.data = (corpus / file).read_bytes()
    stamp, _, _, address = struct.unpack_from("<4Q", dump.data, dump.data.index(name.encode() + b"\0") - 48)
    recording = recording_of([], dump, **MONOTONIC)
    recording.mmap(PID, address, 4096, "/memfd:doublemapper (deleted)" if "dotnet" in file else "//anon", time=2)
    recording.sample(recording.events[0], pid=PID, ip=address, time=stamp)
    recording.write()
    assert names(sear) == ([name], "")


@pytest.fixture(scope="module")
def jit_turns(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("the program makes x86-64 code")
    return build(tmp_path_factory.mktemp("jit") / "jit_turns", PROGRAMS / "jit_turns.c")


def turns(sear):
    """The names in the anonymous code, in order, each with its share."""
    found = [line.split()[1] for line in sear("script", "-G", "-F", "ip,sym,dso").splitlines() if "/tmp/perf-" in line]
    return [(name, len(list(run)) / len(found)) for name, run in groupby(found)]


BOTH_TURNS = [("first", pytest.approx(1 / 3, abs=0.1)), ("second", pytest.approx(2 / 3, abs=0.1))]


@pytest.mark.parametrize("kind", ["dump", "cycles"])
def test_plain_record_names_by_time_after_the_file_is_overwritten(sear, jit_turns, kind):
    pid = int(sear("record", "-g", jit_turns, kind))
    Path(f"jit-{pid}.dump").write_bytes(Dump().data)
    assert turns(sear) == BOTH_TURNS


def test_archive_carries_the_names(sear, jit_turns):
    need("tar", "bzip2")
    Path(f"jit-{int(sear('record', '-e', 'cpu-clock:u', jit_turns, 'dump'))}.dump").unlink()
    sear("archive")
    shutil.rmtree(".debug")
    subprocess.run("mkdir .debug && tar xf perf.data.tar.bz2 -C .debug", shell=True, check=True)
    assert turns(sear) == BOTH_TURNS


def test_changed_file_is_not_used_when_the_copy_is_gone(sear, jit_turns):
    path = Path(f"/tmp/perf-{int(sear('record', jit_turns, 'map'))}.map")
    shutil.rmtree(".debug")
    assert turns(sear) == [("second", 1)]
    path.write_text(path.read_text().replace("second", "others"))
    found, warnings = names(sear)
    path.unlink()
    assert "others" not in found and "has changed" in warnings


@pytest.mark.parametrize("clock", [[], ["-k", "1"]])
def test_recording_by_perf_is_named_with_no_inject(sear, perf, jit_turns, clock):
    perf("record", "-o", "perf.data", "-e", "cpu-clock:u", *clock, jit_turns, "dump")
    assert [turn for turn in turns(sear) if clock or turn[0] != "[unknown]"] == BOTH_TURNS


@as_root
@pytest.mark.parametrize("kind, expected", [("map", [("second", 1)]), ("dump", BOTH_TURNS)])
def test_names_outlive_the_container_of_another_user(sear, jit_turns, kind, expected):
    need("unshare", "setpriv")
    if subprocess.run(["unshare", "-mpf", "true"], check=False).returncode:
        pytest.skip("namespaces are not allowed here")
    sear("record", "unshare", "-mpf", "sh", "-c",
         f"exec 3<{jit_turns} && mount -t tmpfs none /tmp && cd /tmp && cat <&3 >vm && chmod 755 vm && "
         f"exec setpriv --reuid 65534 ./vm {kind}")
    assert turns(sear) == expected


def test_node_perf_map_is_read_as_perf_reads_it(sear, perf):
    need("node")
    program = "function hot() { let x = 0; for (let i = 0; i < 2e8; i++) x ^= i; } hot(); console.log(process.pid)"
    pid = int(perf("record", "-o", "perf.data", "-e", "cpu-clock:u", "node", "--perf-basic-prof", "-e",
                   program))
    ours, theirs = ([line for line in tool("script").splitlines() if "/tmp/perf-" in line] for tool in (sear, perf))
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert ours == theirs and any("hot" in line for line in ours)


def test_java_methods_are_named_by_the_map_written_at_exit(sear):
    need("java", "javac")
    subprocess.run(["javac", "-d", ".", ROOT / "tests/programs/Spin.java"], check=True)
    pid = int(sear("record", "-g", "java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
                   "-XX:+DumpPerfMapAtExit", "Spin"))
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert any("JavaMain" in line and "Spin.spin" in line for line in sear("flame", "--folded").splitlines())
