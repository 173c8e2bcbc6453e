"""Recording Intel PT and Arm SPE, with tests/programs/trace_unit.c in place of the kernel's driver."""

import ctypes.util
import functools
import os
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest

import arm_spe
import intel_pt
from perfdata import Recording
from pretend import Pretending
from support import ROOT, build

CPUS = os.cpu_count()
PAGE = os.sysconf("SC_PAGE_SIZE")
AUXTRACE = 71
BASE = 0x400000  # of a program that is not position-independent
WAIT = ["sh", "-c", "until [ -e fed.0 ]; do sleep 0.02; done"]
pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the reference records Intel PT on x86 only")


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """Gives a tool that finds the trace unit of a model."""
    unit = build(tmp_path_factory.mktemp("unit") / "unit.so", "-shared", "-fPIC", "-pthread",
                 ROOT / "tests/programs/trace_unit.c")
    return lambda tool, model="pt", **more: Pretending(
        tool, model, LD_PRELOAD=unit, TRACE_TYPE=88, TRACE_FOLDER=Path.cwd(),
        ASAN_OPTIONS="verify_asan_link_order=0:detect_leaks=0", **more)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    if not ctypes.util.find_library("ipt"):
        pytest.skip("libipt is not installed")
    try:
        return intel_pt.single_step(tmp_path_factory.mktemp("run"))
    except subprocess.CalledProcessError:
        pytest.skip("ptrace is not allowed")


@pytest.fixture
def sleeper():
    with subprocess.Popen(["sleep", "100"]) as process:
        yield process.pid
        process.kill()


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


def pieces(path="perf.data"):
    """The (offset, bytes) of each AUXTRACE record of a file."""
    data, found = Path(path).read_bytes(), []
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, length = struct.unpack_from("I2xH", data, at)
        size, offset = struct.unpack_from("QQ", data, at + 8) if kind == AUXTRACE else (0, 0)
        found += [(offset, data[at + length:at + length + size])] * (kind == AUXTRACE)
        at += length + size
    return found


def taken_log():
    text = Path("log").read_text()
    os.remove("log")
    return sorted(set(text.splitlines()))


def requests(tool, *options):
    """The attribute of the trace, that of the tracking event, the AUXTRACE_INFO record and the stand-in's log."""
    done = tool.run("record", "-vv", "-o", "perf.data", "-N", "--no-bpf-event", *options, "true")
    assert Path("log").exists(), done.stderr
    opened = [dict(re.findall(r"(?m)^  (\S.*?)  +(\S+)", block)) for block in done.stderr.split("perf_event_attr:")]
    trace = [attr for attr in opened if attr.get("type") == "88"][-1]
    tracker = [attr for attr in opened if "mmap2" in attr][-1]
    return {name: value for name, value in trace.items() if name != "size"}, "context_switch" in tracker, taken_log()


def description(perf):
    """Without the crystal's ratio, which perf takes from this machine's processor."""
    text = perf.run("report", "-D").stdout
    return re.sub(r".*TSC:CTC.*\n", "", re.search(r"AUXTRACE_INFO.*\n(  .*\n)+", text)[0])


@pytest.mark.parametrize("model, options", [
    ("pt", "-e intel_pt//u"), ("early-pt", "-e intel_pt//u -m ,16"), ("pt", "-e intel_pt/config=0x400/u -S"),
    ("pt", "-e intel_pt/mtc=0,cyc,cyc_thresh=4,noretcomp,psb_period=5/u --no-switch-events"),
    ("pt", "-e intel_pt/tsc=0,branch=0,mtc_period=9/u -m 8,1M"), ("pt", "-e intel_pt//u --per-thread -T -S0x9000"),
    ("pt", "-e cpu-clock:u -e intel_pt//u -i")])
def test_the_kernel_is_asked_what_perf_asks(sear, perf, traced, model, options):
    expected = requests(traced(perf, model), *options.split()), description(perf)
    assert (requests(traced(sear, model), *options.split()), description(perf)) == expected


@pytest.mark.parametrize("text", ["filter main @ ./a", "start main @ a,stop 0x1100@a", "filter * @ a",
                                  "tracestop first / main @ a", "filter first #1 @ a filter 0x1000/0x20 @ a"])
def test_a_filters_symbols_become_what_perf_makes_them(sear, perf, traced, text):
    Path("a.c").write_text("int first(void) { return 1; }\nint main(void) { return first(); }\n")
    build("a", "a.c", "-no-pie")
    ours, theirs = (requests(traced(tool), "-e", "intel_pt//u", "--filter", text)[2][1] for tool in (sear, perf))
    if "*" in text:  # perf's range goes on into the data
        start, size = (int(number, 16) for number in re.findall(r"0x\w+", ours)[:2])
        code = re.findall(r"(?m)^(\w+) (\w+) T ", subprocess.check_output(["nm", "-nS", "a"], text=True))
        assert (start, start + size) == (int(code[0][0], 16) - BASE, int(code[-1][0], 16) + int(code[-1][1], 16) - BASE)
    else:
        assert ours == theirs


@pytest.mark.parametrize("model, options, message", [
    ("pt", ["-e", "intel_pt/mtc_period=15/u"], "Valid values are 0,3,6,9."),
    ("pt", ["-e", "intel_pt/psb_period=6/u"], "Valid values are 0-5."),
    ("pt", ["-e", "intel_pt/ptw/u"], "does not support 'ptw'"),
    ("early-pt", ["-e", "intel_pt/cyc/u"], "does not support 'cyc'"),
    ("early-pt", ["-e", "intel_pt//u", "--filter", "start 1"], "room for 0 address filters"),
    ("pt", ["-e", "intel_pt//u", "--filter", "filter absent @ /bin/sh"], "no such function 'absent'"),
    ("pt", ["-e", "intel_pt//u", "--filter", "filter 0x10 @ /bin/sh"], "needs a size"),
    ("pt", ["-e", "intel_pt//u", "--filter", "watch main"], "expected filter, start"),
    ("pt", ["-e", "intel_pt//u,intel_pt//k"], "one trace at a time"),
    ("pt", ["-e", "intel_pt//u", "-k", "mono"], "-k cannot be used"),
    ("pt", ["-e", "intel_pt//u", "-g"], "--itrace=g"),
    ("pt", ["-e", "intel_pt//u", "-m", ",1"], "at least -m ,2"),
    ("pt", ["-e", "intel_pt//u", "-m", ",4", "-S0x100000"], "does not fit"),
    ("pt", ["-S"], "-S is for a hardware trace"),
    ("spe", ["-e", "arm_spe//u", "-F", "99"], "give a period with -c")])
def test_what_cannot_work_is_refused_with_the_reason(sear, traced, model, options, message):
    assert message in traced(sear, model).fails("record", *options, "true")
    assert not Path("perf.data").exists()


def test_a_trace_far_larger_than_its_buffer_arrives_whole_and_indexed(sear, perf, traced):
    data = noise(100_003)
    Path("trace.0").write_bytes(data)
    done = traced(sear).run("record", "-e", "intel_pt//u", "-m", ",4", *WAIT)
    found = pieces()
    ends = [offset for offset, _ in found[1:]] + [len(data)]
    assert len(found) > 6 and b"".join(piece[:end - offset] for (offset, piece), end in zip(found, ends)) == data
    assert "bytes of trace" in done.stderr and "gaps" not in done.stderr
    # Without an index, perf would not say that the file has a trace.
    assert "contains AUX area data" in perf("report", "--header-only")


def test_gaps_are_kept_in_the_file_and_counted(sear, traced):
    Path("trace.0").write_bytes(noise(40_000))
    done = traced(sear, TRACE_LOSS=500).run("record", "-e", "intel_pt//u", "-m", ",2", *WAIT)
    gaps = len(re.findall(r"PERF_RECORD_AUX offset.*\[T\]", sear("report", "-D")))
    assert gaps > 0 and f"has {gaps} gaps" in done.stderr


@pytest.mark.parametrize("size, option, kept", [(5000, "-Se", 5000), (50_000, "-Se", 4 * PAGE),
                                                (50_000, "-Se12000", 12000), (5000, "-S", 0)])
def test_a_snapshot_at_the_end_has_the_newest_trace(sear, traced, size, option, kept):
    Path("trace.0").write_bytes(noise(size))
    traced(sear)("record", "-e", "intel_pt//u", "-m", ",4", option, *WAIT)
    assert [piece for _, piece in pieces()] == [noise(size)[-kept:]] * (kept > 0)


@pytest.mark.parametrize("trigger", ["signal", "control"])
@pytest.mark.parametrize("more", [3000, 40_000])
def test_a_second_snapshot_has_only_what_is_new(sear, traced, trigger, more):
    Path("trace.0").write_bytes(noise(30_000))
    Path("more.0").write_bytes(noise(more, seed=2))
    os.mkfifo("control")
    ask = "kill -USR2 $PPID" if trigger == "signal" else "echo snapshot >control"
    traced(sear)("record", "-e", "intel_pt//u", "-m", ",4", "-Se", "--control", "fifo:control", "sh", "-c",
                 f"{WAIT[2]}; {ask}; until [ -e fed-more.0 ]; do sleep 0.02; done")
    assert [piece for _, piece in pieces()] == [noise(30_000)[-4 * PAGE:], noise(more, seed=2)[-4 * PAGE:]]


def record_task(tool, pid, buffers, *options, pipe=False):
    """Records a running task until that many buffers have been fed."""
    wait = " && ".join(f"[ -e fed.{number} ]" for number in range(buffers))
    data = tool("record", "-N", "-m", ",2", *options, pid, "-o", "-" if pipe else "perf.data", "--", "sh", "-c",
                f"until {wait}; do sleep 0.02; done", text=False)
    if pipe:
        Path("perf.data").write_bytes(data)


def sideband(per_cpu):
    """Builds records with the trailer that the recorder asks for."""
    recording = Recording()
    recording.event("trace", "ip tid time identifier" + " cpu" * per_cpu)
    return recording


@functools.cache
def build_id(path):
    return bytes.fromhex(re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", path], text=True))[1])


def branches(tool):
    rows = tool("script", "--itrace=be", "-F", "tid,ip,addr", "-G").splitlines()
    found = [re.fullmatch(r" *(\d+) +(\w+) => +(\w+) *", row) for row in rows if "=>" in row or "error" in row]
    assert all(found), rows
    return [(int(row[1]), int(row[2], 16), int(row[3], 16)) for row in found if row[2] != "0" and row[3] != "0"]


@pytest.mark.parametrize("reader", ["sear", "perf"])
@pytest.mark.parametrize("options, pipe", [("-t", False), ("-t", True), ("-z -t", False), ("-p", False), ("-p", True),
                                           ("-e cpu-clock:u -p", False), ("-Se -m ,64 -p", False)])
def test_a_recording_decodes_to_the_path_that_was_run(request, sear, traced, run, sleeper, reader, options, pipe):
    per_cpu = options.endswith("-p")
    path, buffers = run.paths[run.pid][:6000], min(CPUS, 2) if per_cpu else 1
    share, now = len(path) // buffers, intel_pt.START
    for cpu in range(buffers):
        records, trace = sideband(per_cpu), intel_pt.Trace(mtc=True, cyc=True, now=now + 4000)
        here = dict(tid=sleeper, cpu=cpu, time=intel_pt.nanoseconds(now))
        for start, end, offset, name in run.maps:
            records.mmap(sleeper, start, end - start, name, offset, build_id=build_id(name), cpu=cpu, time=here["time"])
        records.record("itrace_start", records.pack("ii", sleeper, sleeper), pid=sleeper, **here)
        now = trace.follow(path[cpu * share:(cpu + 1) * share]).now + 4000
        Path(f"records.{cpu}").write_bytes(b"".join(records.records))
        Path(f"trace.{cpu}").write_bytes(trace.data)
    record_task(traced(sear), sleeper, buffers, "-e", "intel_pt/cyc/u", *options.split(), pipe=pipe)
    expected = [(sleeper, step.ip, step.to) for step in path if step.branches() and step.kind != "syscall"]
    assert branches(request.getfixturevalue(reader)) == expected


@pytest.mark.parametrize("options, config, period, switches", [
    ("-e arm_spe//u", "0x1", "1024", True), ("-e arm_spe_0/load_filter=1/u -c 5000", "0x200000001", "5000", True),
    ("-e arm_spe/period=2048/u --no-switch-events", "0x1", "2048", False),
    ("-e arm_spe//u --per-thread", "0", "1024", False)])
def test_spe_has_time_stamps_and_switch_records_by_default(sear, traced, options, config, period, switches):
    attr, has_switches, _ = requests(traced(sear, "spe"), *options.split())
    assert (attr.get("config", "0"), attr["{ sample_period, sample_freq }"], has_switches) == (config, period, switches)
    assert "freq" not in attr and "use_clockid" not in attr


@pytest.mark.parametrize("reader", ["sear", "perf"])
def test_an_spe_recording_decodes_to_the_operations_that_were_sampled(request, sear, traced, sleeper, reader):
    places = [(0x400000 + 4 * number, 0x7000 + 8 * number) for number in range(600)]
    records = sideband(per_cpu=True)
    records.record("switch", pid=sleeper, tid=sleeper, cpu=0, time=100)
    Path("records.0").write_bytes(b"".join(records.records))
    # The processor pads records, so that none crosses the place where the kernel hands the buffer over.
    Path("trace.0").write_bytes(b"".join(arm_spe.operation(ip, data=data, ticks=1000 + ip).ljust(100, b"\0")
                                         for ip, data in places))
    record_task(traced(sear, "spe"), sleeper, 1, "-e", "arm_spe//u", "-p")
    rows = request.getfixturevalue(reader)("script", "--itrace=M", "-F", "tid,addr,ip").splitlines()
    assert [row.split() for row in rows] == [[str(sleeper), f"{data:x}", f"{ip:x}"] for ip, data in places]
