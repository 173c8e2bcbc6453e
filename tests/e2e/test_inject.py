"""sear inject, judged by what perf reads from its output and by what perf inject makes of the same input."""

import os
import re
import resource
import stat
import struct
import subprocess
from pathlib import Path

import pytest

from perfdata import CONTEXT_USER, KERNEL, U64, Recording
from support import PROGRAMS, build, need

FIELDS = ("-F", "comm,time,event,ip")
CODE = 0x7f0000010000


def handmade(order="<", **attr):
    recording = Recording(order)
    event = recording.event("ticks", "ip tid time period identifier", type=1, **attr)
    recording.comm(7, "worker", time=1)
    for number in range(50):
        recording.sample(event, pid=7, ip=0x1000 + number, time=1000 * (number + 1))
    recording.feature("osrelease", "1.2.3")
    recording.feature("cmdline", ["perf", "record"])
    recording.feature("cache", 1, [(2, 64, 512, 8, "Unified", "256K", "0-1")])
    recording.feature("mem_topology", U64(1), U64(4096), U64(1), (U64(0), U64(3), U64(3), U64(5)))
    recording.feature("cpu_pmu_caps", [("branches", "32")])
    recording.feature("pmu_caps", [([("a", "1"), ("b", "2")], "first"), ([("c", "3")], "second")])
    return recording


def piped(tool, *args, data):
    return tool(*args, input=data, text=False)


def header(perf, path):
    lines = perf("report", "--header-only", "-I", "-i", path).splitlines()
    return [line for line in lines if not re.search("captured on|data offset|data size|feat offset|event :", line)]


def build_ids(perf, path):
    return {tuple(line.split()) for line in perf("buildid-list", "-i", path).splitlines() if line[0] != " "}


def mappings(perf, path):
    return re.findall(r"PERF_RECORD_MMAP2? .*", perf("script", "--show-mmap-events", "-i", path))


@pytest.fixture
def program():
    return build("program", "-O2", "-g", "-Wl,--build-id", PROGRAMS / "two_to_one.c")


@pytest.fixture
def mapped():
    """Two libraries, of which one is hit. Gives the path of each with the id that the linker was told."""
    Path("empty.c").write_text("int function(void) { return 1; }\n")
    ids = {"hit": "11" * 20, "idle": "22" * 20}
    paths = {name: build(name, "-shared", f"-Wl,--build-id=0x{value}", "empty.c") for name, value in ids.items()}
    recording = Recording()
    event = recording.event("ticks", type=1)
    recording.mmap(-1, 2**64 - 2**31, 0x100000, "[kernel.kallsyms]_text", misc=KERNEL, kind="mmap", time=0)
    for number, path in enumerate(paths.values(), 1):
        recording.mmap(7, number << 20, 0x4000, str(path), kind="mmap", time=number)
    recording.sample(event, pid=7, ip=(1 << 20) + 0x1100, time=10)
    recording.feature("osrelease", "1.2.3")
    recording.write("in.data")
    return {name: (ids[name], str(paths[name])) for name in ids}


@pytest.mark.parametrize("to_pipe", [False, True])
@pytest.mark.parametrize("from_pipe", [False, True])
@pytest.mark.parametrize("form", ["plain", "compressed", "swapped"])
def test_copy_holds_the_same_samples(sear, perf, system_perf, form, from_pipe, to_pipe):
    expected = perf("script", *FIELDS, "-i", handmade().write("plain.data"))
    recording = handmade(">" if form == "swapped" else "<")
    if form == "compressed":
        recording.compress(700)
    data = recording.pipe_bytes() if from_pipe else recording.file_bytes()
    output = piped(sear, "inject", *([] if to_pipe else ["-o", "out.data"]), data=data)
    for reader in perf, system_perf:
        assert piped(reader, "script", *FIELDS, "-i", "-" if to_pipe else "out.data", data=output).decode() == expected


@pytest.mark.parametrize("order", "<>")
def test_copy_keeps_the_header_features(sear, perf, order):
    sear("inject", "-i", handmade(order).write(), "-o", "out.data")
    assert header(perf, "out.data") == header(perf, handmade().write("plain.data"))


def test_unknown_feature_stays_in_a_file_and_is_missed_aloud_in_a_pipe(sear):
    recording = handmade()
    recording.feature(130, b"of another tool!")
    sear("inject", "-i", recording.write(), "-o", "out.data")
    assert Path("out.data").read_bytes().endswith(b"of another tool!")
    assert b"section 130" in sear.run("inject", "-i", "perf.data", text=False).stderr


def test_event_that_a_pipe_describes_late_reaches_the_header(sear, perf):
    recording = handmade()
    late = Recording().event("late", "ip tid time period identifier", ids=[900], type=1, config=2)
    recording.record("attr", recording.attr(late) + recording.words(900))
    recording.sample(late, pid=7, ip=0x9999, time=10**6)
    sear("inject", "-i", recording.write(pipe=True), "-o", "out.data")
    assert re.search("page-faults.* 9999", perf("script", *FIELDS, "-i", "out.data"))


@pytest.mark.parametrize("damage", ["cut", "unfinished"])
def test_broken_file_is_repaired(sear, perf, system_perf, damage):
    recording = handmade()
    expected = perf("script", "-F", "time,ip", "-i", recording.write("whole.data")).splitlines()
    data = bytearray(recording.file_bytes())
    offset, size = struct.unpack_from("QQ", data, 40)
    if damage == "unfinished":
        data[48:56] = bytes(8)
    Path("broken.data").write_bytes(data[:offset + size - 5])
    assert "every whole record" in sear.run("inject", "-i", "broken.data", "-o", "out.data").stderr
    for reader in perf, system_perf:
        assert reader("script", "-F", "time,ip", "-i", "out.data").splitlines() == expected[:-1]


def test_trace_payloads_and_their_index_survive_a_pipe(sear, perf, corpus):
    original = corpus / "intel-pt-4.14.data"
    piped(sear, "inject", "-o", "out.data", data=sear("inject", "-f", "-i", original, text=False))
    command = ("script", "-f", "--itrace=e", "-i")
    assert perf(*command, "out.data") == perf(*command, original)
    dumps = [re.findall(r"(?m)^\.  [0-9a-f]{8}: .*", perf("report", "-f", "-D", "-i", path))
             for path in ("out.data", original)]
    assert dumps[0] and dumps[0] == dumps[1]


def test_tracepoint_formats_survive_a_pipe(sear, perf, corpus):
    original = corpus / "uprobe-tracepoint-4.9.data"
    stream = sear("inject", "-f", "-i", original, text=False)
    piped(sear, "inject", "-o", "out.data", data=stream)
    command = ("script", "-f", "-i")
    assert perf(*command, "out.data") == piped(perf, *command, "-", data=stream).decode() == perf(*command, original)


def test_output_is_private_and_spares_an_input_of_its_name(sear):
    data = handmade().write().read_bytes()
    sear("inject", "-i", "perf.data", "-o", "perf.data")
    assert stat.S_IMODE(os.stat("perf.data").st_mode) == 0o600
    assert Path("perf.data.old").read_bytes() == data
    sear("inject", "-i", "perf.data.old", "-o", "perf.data")
    assert Path("perf.data.old").read_bytes() == data
    with open("perf.data.old", "ab") as same:
        assert subprocess.run([sear.path, "inject", "-i", "perf.data.old"], stdout=same, check=False).returncode
    assert Path("perf.data.old").read_bytes() == data


def test_failure_leaves_the_earlier_output(sear):
    Path("out.data").write_text("earlier")
    recording = handmade()
    recording.write()
    message = sear.fails("inject", "-i", "perf.data", "-o", "out.data",
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "out.data" in message
    recording.records.append(bytes(8))
    assert "impossible size" in sear.fails("inject", "-i", recording.write(), "-o", "out.data")
    assert sorted(os.listdir()) == ["out.data", "perf.data"] and Path("out.data").read_text() == "earlier"


def test_file_of_another_user_needs_force(sear):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(handmade().write(), 4242, 4242)
    assert "-f" in sear.fails("inject", "-i", "perf.data", "-o", "out.data")
    sear("inject", "-f", "-i", "perf.data", "-o", "out.data")


@pytest.mark.parametrize("flag, names", [("-b", ["hit"]), ("--buildid-all", ["hit", "idle"])])
def test_build_ids_are_those_that_perf_adds(sear, perf, mapped, flag, names):
    expected = {mapped[name] for name in names}
    assert mapped["hit"][0] in sear.run("inject", "-v", flag, "-i", "in.data", "-o", "out.data").stderr
    perf("inject", flag, "-i", "in.data", "-o", "reference.data")
    assert build_ids(perf, "out.data") == expected
    assert {row for row in build_ids(perf, "reference.data") if "/" in row[1]} == expected
    stream = piped(sear, "inject", flag, data=sear("inject", "-i", "in.data", text=False))
    assert " ".join(mapped["hit"]) in piped(perf, "buildid-list", "-i", "-", data=stream).decode()


@pytest.mark.parametrize("from_file", [False, True])
def test_known_build_id_overrides_the_file(sear, perf, mapped, from_file):
    pair = ("ab" * 20, mapped["hit"][1])
    Path("list").write_text(" ".join(pair) + "\n")
    flag = "--known-build-ids=" + ("file://list" if from_file else " ".join(pair))
    for tool in sear, perf:
        tool("inject", "-b", flag, "-i", "in.data", "-o", "out.data")
        assert pair in build_ids(perf, "out.data") and mapped["hit"] not in build_ids(perf, "out.data")
    assert "not a build id" in sear.fails("inject", "-b", "--known-build-ids=xyz", "-i", "in.data", "-o", "out.data")


@pytest.mark.parametrize("flag, names", [("-B", ["hit"]), ("--mmap2-buildid-all", ["hit", "idle"])])
def test_build_ids_go_into_mappings(sear, perf, mapped, flag, names):
    sear("inject", flag, "-i", "in.data", "-o", "out.data")
    perf("inject", flag, "-i", "in.data", "-o", "reference.data")
    ours, theirs = ("\n".join(mappings(perf, path)) for path in ("out.data", "reference.data"))
    assert re.findall(r"<(\w+)>\]: \S+ (/.*)", ours) == [mapped[name] for name in names]
    assert re.findall(r" (/.*)", ours) == re.findall(r" (/.*)", theirs)


def test_foreign_kernel_is_identified_by_vmlinux_only(sear, perf, mapped):
    def kernel_ids(*flags):
        sear("inject", "--buildid-all", *flags, "-i", "in.data", "-o", "out.data")
        return [value for value, path in build_ids(perf, "out.data") if path == "[kernel.kallsyms]"]

    Path("kallsyms").write_text("ffffffff80000000 T _text\n")
    assert kernel_ids("-k", "idle") == [mapped["idle"][0]]
    assert kernel_ids("-k", "idle", "--ignore-vmlinux") == kernel_ids("--kallsyms", "kallsyms") == []
    assert "absent" in sear.fails("inject", "--kallsyms", "absent", "-i", "in.data", "-o", "out.data")


def test_unwound_recording_is_small_and_has_the_same_stacks(sear, perf, system_perf, program):
    perf("record", "-No", "perf.data", "-e", "cpu-clock:u", "-F", "999", "--call-graph", "dwarf", program, 20)
    sear("inject", "--unwind", "-i", "perf.data", "-o", "out.data")
    assert sear("script", "-i", "out.data") == sear("script", "-i", "perf.data")
    assert os.path.getsize("out.data") * 5 < os.path.getsize("perf.data")
    assert "STACK_USER" not in perf("evlist", "-v", "-i", "out.data")
    for reader in perf, system_perf:
        assert "__libc_start_main" in reader("script", "-i", "out.data")
    alone = sear("inject", "--unwind", "-i", "perf.data", text=False, env={**os.environ, "SEAR_THREADS": "1"})
    assert alone == piped(sear, "inject", "--unwind", data=Path("perf.data").read_bytes())

    program.unlink()
    warning = sear.run("inject", "--unwind", "-i", "perf.data", "-o", "out.data").stderr
    assert str(program) in warning and "keep the input" in warning
    assert "[truncated]" in perf("script", "-i", "out.data")


def test_unwinding_moves_the_callers_of_other_events_into_their_calls(sear, perf):
    recording = Recording()
    recording.event("copied", "identifier ip tid time callchain regs_user stack_user", type=1, sample_regs_user=1)
    walked = recording.event("walked", "identifier ip tid time callchain", type=1, config=1)
    recording.sample(walked, pid=7, ip=0x1000, time=5, callchain=[CONTEXT_USER, 0x1000, 0x2000])
    sear("inject", "--unwind", "-i", recording.write(), "-o", "out.data")
    assert re.findall(r"\.\.\.\.\. +[12]: 0+(\w+)", perf("report", "-D", "-i", "out.data")) == ["1000", "1fff"]


def jit_recording(**attr):
    """`first` is loaded, moved, and then `second` takes its first place."""
    def record(kind, time, body):
        return struct.pack("IIQ", kind, 16 + len(body), time) + body

    def load(time, index, name):
        return record(0, time, struct.pack("IIQQQQ", 7, 7, CODE, CODE, 32, index) + name + b"\0" + b"\x90" * 32)

    lines = b"".join(struct.pack("QII", CODE + offset, line, 0) + b"/a.js\0" for offset, line in [(0, 300), (16, 7)])
    Path("jit-7.dump").write_bytes(b"".join([
        struct.pack("IIIIIIQQ", 0x4A695444, 1, 40, 62, 0, 7, 1, 0),
        record(2, 1000, struct.pack("QQ", CODE, 2) + lines), load(1000, 1, b"first"),
        record(1, 3000, struct.pack("IIQQQQQ", 7, 7, CODE + 64, CODE, CODE + 64, 32, 1)), load(5000, 2, b"second")]))
    recording = Recording()
    event = recording.event("ticks", type=1, **attr)
    recording.comm(7, "engine", time=1)
    recording.mmap(7, 0x1000, 0x1000, str(Path("jit-7.dump").resolve()), time=2)
    recording.mmap(7, CODE, 0x1000, "//anon", time=1500)
    for time, offset in (2000, 4), (4000, 64 + 20), (6000, 4):
        recording.sample(event, pid=7, ip=CODE + offset, time=time)
    return recording.write()


def test_jit_code_is_named_by_time_and_has_its_lines(sear, perf):
    need("addr2line")
    Path("victim").write_text("untouched")
    Path("jitted-7-1.so").symlink_to("victim")
    sear("inject", "--jit", "-i", jit_recording(use_clockid=1, clockid=1), "-o", "out.data")
    for reader in perf, sear:
        assert reader("script", "-F", "ip,sym", "-i", "out.data").split()[1::2] == ["first", "first", "second"]
    lines = subprocess.check_output(["addr2line", "-e", "jitted-7-1.so", "0x84", "0x94"], text=True)
    assert lines.split() == ["/a.js:300", "/a.js:7"]
    assert Path("victim").read_text() == "untouched"


def test_jit_refuses_another_clock_and_tells_of_a_missing_dump(sear):
    assert "-k 1" in sear.fails("inject", "--jit", "-i", jit_recording(), "-o", "out.data")
    Path("jit-7.dump").unlink()
    assert "jit-7.dump" in sear.run("inject", "--jit", "-i", "perf.data", "-o", "out.data").stderr


def test_node_is_named_and_unwound_as_after_perf_inject(sear, perf):
    need("node")
    script = "function hot(n){let s=0;for(let i=0;i<n;i++)s+=Math.sqrt(i);return s};for(let i=0;i<40;i++)hot(1e6)"
    perf("record", "-No", "perf.data", "-k1", "-e", "cpu-clock:u", "-F199", "--call-graph", "dwarf",
         "node", "--perf-prof", "--perf-prof-unwinding-info", "-e", script)
    names = []
    for tool in sear, perf:
        tool("inject", "--jit", "-i", "perf.data", "-o", "out.data")
        names.append(perf("script", "--no-inline", "-F", "ip,sym,symoff,dso", "-i", "out.data"))
    assert "hot" in names[0] and names[0] == names[1]
