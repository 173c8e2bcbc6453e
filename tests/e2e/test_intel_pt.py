"""Decoding Intel PT: against the path that a program was seen to take, and against perf on the same file."""

import random
import re
from pathlib import Path

import pytest

import pt_scenes
from intel_pt import LIBRARY, START, Run, Trace, TracedRecording, of_main_thread, packet, per_cpu
from perfdata import KERNEL
from pt_scenes import EVENTFUL, LOST_FROM, LOST_TO, WHOLE, main_path
from support import THREAD_START, build

EVENT_TRACE_BIT = 1 << 31


@pytest.fixture(scope="module")
def run(stepped):
    return stepped


def taken(path):
    return [(step.ip, 0 if step.kind == "syscall" else step.to) for step in path if step.branches()]


def decoded_branches(sear, tid):
    """Without those where the trace only starts or is interrupted."""
    lines = sear("script", "--itrace=b", "-F", "tid,flags,ip,addr").splitlines()
    return [(int(words[-3], 16), int(words[-1], 16)) for words in map(str.split, lines)
            if int(words[0]) == tid and not {"strt", "async"} & set(words)]


def error_codes(sear):
    return [int(code) for code in re.findall(r" code (\d+):", sear.run("script", "--itrace=e").stdout)]


def lines_by_thread(text):
    """perf's order of two buffers' samples with one time stamp is arbitrary."""
    return sorted(text.splitlines(), key=lambda line: "worker" in line)


@pytest.mark.parametrize("scene", WHOLE)
def test_branches_are_those_that_the_program_took(sear, run, scene):
    WHOLE[scene](run).finish("perf.data")
    for tid, path in run.paths.items():
        assert decoded_branches(sear, tid) == taken(path)
    assert not error_codes(sear)


def test_every_instruction_is_found_in_the_thread_that_ran_it(sear, run):
    per_cpu(run).finish("perf.data")
    rows = [line.split() for line in sear("script", "--itrace=i1i", "-F", "tid,ip").splitlines()]
    for tid, path in run.paths.items():
        assert [int(ip, 16) for thread, ip in rows if int(thread) == tid] == [step.ip for step in path]


@pytest.mark.parametrize("scene", WHOLE | EVENTFUL)
def test_times_flags_errors_and_threads_are_perfs(sear, perf, run, scene):
    (WHOLE | EVENTFUL)[scene](run).finish("perf.data")
    command = ["script", "--itrace=bepxw", "--ns", "-F", "+flags" + ",+ipc" * (scene in WHOLE)]
    ours, theirs = sear(*command), perf(*command)
    assert ours.count("\n") > 1000
    assert lines_by_thread(ours) == lines_by_thread(theirs)


@pytest.mark.parametrize("letters", ["i7i", "i100t", "i1us", "y100i", "c", "r", "cr", "i50il8", "i50ig"])
def test_periods_and_filters_are_perfs(sear, perf, run, letters):
    per_cpu(run, mtc=True).finish("perf.data")
    fields = "tid,cpu,time,period,ip" + ",brstack" * ("l" in letters) + ",sym" * ("g" in letters)
    command = ["script", f"--itrace={letters}", "--ns", "-F", fields]
    ours = sear(*command)
    assert ours.count("\n") > 20
    assert ours == perf(*command)


def test_call_chains_are_the_calls_that_were_open(sear, run):
    path, expected, calls = main_path(run), [], []
    of_main_thread(run, Trace().follow(path)).finish("perf.data")
    for count, step in enumerate(path, 1):
        if count % 97 == 0:
            expected.append([step.ip, *reversed(calls)])
        if step.kind in ("call", "indirect call"):
            calls.append(step.after)
        elif step.kind == "return":
            calls.pop()
    samples = sear("script", "--itrace=i97ig64", "-F", "ip").split("\n\n")[:-1]
    assert [[int(word, 16) for word in re.findall(r"\t *(\w+)", sample)] for sample in samples] == expected


def test_flame_and_export_draw_whole_chains_and_not_the_traces_own_events(sear, run):
    per_cpu(run).finish("perf.data")
    stacks = sear("export", "--to", "folded", "--itrace=i1ig64").splitlines()
    assert sum(int(line.split()[-1]) for line in stacks) == sum(map(len, run.paths.values()))
    assert any(line.startswith("subject;[truncated];main;work;fibonacci;fibonacci ") for line in stacks)
    assert any(re.match(f"worker;{THREAD_START};", line) for line in stacks)
    assert "--itrace=i100ig" in sear.fails("flame", "--itrace=i1000msp")


@pytest.mark.parametrize("options", [[], ["--strip"]])
def test_chains_that_perf_injected_stay_whole(sear, perf, run, options):
    per_cpu(run).finish("perf.data")
    perf("inject", "--itrace=i20ig64", *options, "-i", "perf.data", "-o", "injected")
    stacks = sear("export", "--to", "folded", "-e", "instructions", "-i", "injected").splitlines()
    assert any(line.startswith("subject;[truncated];main;work;fibonacci;fibonacci ") for line in stacks)
    assert any(line.startswith("worker;clone3;start_thread;") for line in stacks)


def test_report_is_perfs(sear, perf, run):
    per_cpu(run, mtc=True).finish("perf.data")
    command = ["report", "--stdio", "--itrace=i10i", "-n", "--sort", "comm,dso"]
    ours, theirs = (sorted(line for line in tool(*command).splitlines() if "%" in line) for tool in (sear, perf))
    assert len(ours) >= 4 and ours == theirs


def test_decoding_resumes_after_an_overflow(sear, run):
    pt_scenes.overflow(run).finish("perf.data")
    path, found = main_path(run), decoded_branches(sear, run.pid)
    after = taken(path[LOST_TO:])
    before = found[:-len(after)]
    assert found[-len(after):] == after and before and before == taken(path[:LOST_FROM])[:len(before)]
    assert error_codes(sear) == [7]


@pytest.mark.parametrize("scene", [pt_scenes.cut_anywhere, pt_scenes.overlapping_snapshots])
def test_pieces_are_joined_without_loss_or_repetition(sear, run, scene):
    scene(run).finish("perf.data")
    assert decoded_branches(sear, run.pid) == taken(main_path(run))


@pytest.mark.parametrize("scene", [pt_scenes.overlapping_snapshots, pt_scenes.separate_snapshots])
def test_snapshots_are_perfs(sear, perf, run, scene):
    scene(run).finish("perf.data")
    assert sear("script", "--itrace=be", "--ns") == perf("script", "--itrace=be", "--ns") != ""


def test_no_branch_is_made_up_across_lost_data(sear, run):
    path = main_path(run)
    trace = Trace().follow(path)
    end = trace.psbs[2] - 43 & ~7
    recording = of_main_thread(run, trace, trace.data[:end], trace.data[trace.psbs[4] + 61:])
    recording.record("aux", recording.words(0, end, 1), pid=run.pid, time=START // 2 + 9000)
    recording.finish("perf.data")
    found = decoded_branches(sear, run.pid)
    assert set(found) <= set(taken(path)) and found[-300:] == taken(path)[-300:]
    assert error_codes(sear) == [8]


def test_the_programs_own_branches_are_found_without_its_library(sear, run):
    pt_scenes.missing_library(run).finish("perf.data")
    assert 5 in error_codes(sear)
    assert decoded_branches(sear, run.pid)[:200] == taken(main_path(run))[:200]


def assembled(text, *flags):
    """A run of a program that is only read. Its code is at 0x401000."""
    Path("code.s").write_text(".globl _start\n_start: " + text.replace(";", "\n") + "\n")
    program = build("code", "-nostdlib", "-static", "-Wl,-Ttext=0x401000", *flags, "code.s")
    return Run(7, [(0x401000, 0x601000, 0x1000, str(program))], {7: []})


@pytest.mark.parametrize("code", ["jmp _start", "nop; 1: nop; jmp 2f; 2: jmp 1b", "nop; call _start",
                                  ".fill 1200000, 1, 0x90; ret"])
@pytest.mark.usefixtures("run")
def test_code_that_goes_on_and_on_without_a_packet_ends_with_an_error(sear, code):
    trace = Trace()
    trace.enter(0x401000)
    trace.address("tip", 0x401000)
    of_main_thread(assembled(code), trace).finish("perf.data")
    assert error_codes(sear) == [10]


@pytest.mark.parametrize("flags", [[], ["-m32"]])
@pytest.mark.usefixtures("run")
def test_each_kind_of_branch_has_perfs_flags(sear, perf, flags):
    kinds = ["int $0x80", "int3", "iretl", "lretl", "ret $8", "syscall", "sysenter", "sysretl", ".byte 15, 0x35",
             "vmresume", "lcall *(%eax)", "ljmp *(%eax)", "notrack jmp *(%eax)", "call *(%eax)"]
    trace = Trace()
    trace.enter(0x401000)
    for place in range(1, len(kinds) + 1):
        trace.address("tip", 0x401000 + 16 * place)
    trace.put("tnt8", "B7xQ", 1, 1)
    program = assembled("".join(f"inc %eax; {kind}; .balign 16;" for kind in kinds) + "1: loop 1b", *flags)
    of_main_thread(program, trace).finish("perf.data")
    command = ["script", "--itrace=be", "-F", "flags,ip,addr"]
    ours = sear(*command)
    assert ours == perf(*command) and ours.count("\n") == len(kinds) + 2


@pytest.mark.usefixtures("run")
def test_a_direct_branch_may_leave_the_range_of_an_address_filter(sear):
    trace = Trace()
    for start, target in (0x401000, 0x401020), (0x401010, 0x401020):
        trace.enter(start)
        trace.address("pgd", target)
    program = assembled("call 1f; .balign 16; jz 1f; .balign 16; 1: ret")
    recording = TracedRecording(program, trace, address_filter="filter 0x1000/0x20@code")
    recording.buffer(trace.data, tid=7)
    recording.finish("perf.data")
    assert decoded_branches(sear, 7) == [(0x401000, 0x401020), (0x401010, 0x401020)]


@pytest.mark.usefixtures("run")
def test_the_kernel_is_followed_through_its_image(sear, perf):
    base = 0xffffffff81000000
    Path("kernel.s").write_text(".globl _text\n_text: call work\nsysretq\nwork: jz 1f\nnop\n1: ret\n_etext:\n")
    build("vmlinux", "-nostdlib", "-static", f"-Wl,-Ttext={base:#x},-e,_text,--build-id=none", "kernel.s")
    trace = Trace()
    trace.enter(0x401000)
    trace.address("tip", base)
    trace.bit(True)
    trace.bit(True)
    trace.address("tip", 0x401002)
    recording = of_main_thread(assembled("syscall; nop"), trace)
    recording.mmap(-1, base, 0x1000, "[kernel.kallsyms]_text", base, misc=KERNEL, kind="mmap")
    recording.finish("perf.data")
    command = ["script", "--itrace=be", "-k", "vmlinux", "-F", "flags,ip,addr"]
    ours = sear(*command)
    assert [line.split()[0] for line in ours.splitlines()] == "tr syscall call jcc return sysret".split()
    assert ours == perf(*command)


def test_damaged_traces_give_errors_and_end(sear, run):
    trace = Trace(mtc=True, cyc=True).follow(main_path(run))
    recording, chance = TracedRecording(run, trace), random.Random(1)
    for index in range(24):
        data = bytearray(trace.data)
        for _ in range(1 << index // 2):
            data[chance.randrange(len(data))] = chance.choice([2, 0x99, chance.randrange(256)])
        recording.buffer(data[:chance.randrange(len(data))], tid=run.pid, index=index)
    recording.finish("perf.data")
    assert "code 6" in sear("script", "--itrace=bi100tgl4xwpe", "-F", "ip")


def test_the_log_stands_between_the_samples_or_goes_to_a_file(sear, run):
    of_main_thread(run, Trace().follow(main_path(run)[:200])).finish("perf.data")
    samples = sear("script", "--itrace=bd").splitlines()
    log = Path("intel_pt.log").read_text().splitlines()
    mixed = sear("script", "--itrace=bd+o").splitlines()
    assert [line for line in mixed if "branches" in line] == samples
    assert [line for line in mixed if "branches" not in line] == log
    start = mixed.index(samples[0])
    assert mixed[start - 1].endswith(f"TIP.PGE {main_path(run)[0].ip:#x}") and "TNT" in mixed[start + 1]


@pytest.mark.parametrize("letters", ["biq", "biqq"])
@pytest.mark.parametrize("scene", ["per-cpu", "overflow", "transactions"])
def test_quick_decoding_is_perfs(sear, perf, run, scene, letters):
    (WHOLE | EVENTFUL)[scene](run).finish("perf.data")
    command = ["script", f"--itrace={letters}pxe", "--ns", "-F", "tid,time,event,ip,addr"]
    assert sear(*command) == perf(*command) != ""


def test_a_pipe_gives_what_a_file_gives(sear, run):
    per_cpu(run, mtc=True).finish("perf.data", pipe=True)
    for tid, path in run.paths.items():
        assert decoded_branches(sear, tid) == taken(path)


@pytest.mark.parametrize("letter", "AI")
def test_letters_that_are_lacking_are_refused_by_name(sear, run, letter):
    trace = Trace().follow(main_path(run)[:9])
    trace.extra_config = EVENT_TRACE_BIT
    of_main_thread(run, trace).finish("perf.data")
    assert f"--itrace={letter}" in sear.fails("script", f"--itrace=b{letter}")


def test_without_libipt_the_message_says_what_to_do(sear, run, monkeypatch):
    per_cpu(run).finish("perf.data")
    Path("empty.c").touch()
    build(LIBRARY, "-shared", "empty.c")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    assert "Install libipt" in sear.fails("script")
    assert "PSBEND" in sear("report", "-D")


def packet_lines(text):
    return re.findall(r"^\. (?:\.\.\. Intel.*| [0-9a-f]{8}: .*)$", text, re.MULTILINE)


@pytest.mark.parametrize("name", ["intel-pt-4.14.data", "pipe-intel-pt-4.14.data"])
def test_packets_of_real_traces_are_dumped_as_by_perf(sear, perf, corpus, name):
    ours = packet_lines(sear("report", "-D", "-i", corpus / name))
    assert len(ours) > 80000 and ours == packet_lines(perf("report", "-D", "-i", corpus / name))


def test_any_bytes_are_dumped_as_by_perf(sear, perf, run):
    chance = random.Random(2)
    opcodes = [bytes([2, opcode]) for opcode in range(256)] + [b"\x02\xc3\x88", b"\x99", packet("psb"), bytes(11)]
    data = b"".join(opcode + chance.randbytes(chance.randrange(12)) for opcode in opcodes * 12)
    of_main_thread(run, Trace(), data).finish("perf.data")
    assert packet_lines(sear("report", "-D")) == packet_lines(perf("report", "-D")) != []
