"""What the commands make of a hardware trace, mostly on Intel PT. perf 6.12 reading the same file is the reference."""

import os
from pathlib import Path

import pytest

from arm_spe import SpeRecording, operation
from intel_pt import per_cpu, per_thread
from perfdata import SOFTWARE


@pytest.fixture(scope="module")
def traces(stepped, tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    per_cpu(stepped, mtc=True).finish(folder / "cpus")
    per_cpu(stepped, mtc=True).finish(folder / "pipe", pipe=True)
    per_thread(stepped, tsc=False).finish(folder / "timeless")
    return folder


def with_own_sample(kind=4):
    """One sample of an ordinary event, between two of a trace."""
    recording = SpeRecording(kind=kind)
    clock = recording.event("clock", "ip tid time cpu identifier", type=SOFTWARE)
    recording.sample(clock, pid=7, ip=0x20, time=10**9 + 60)
    recording.piece(operation(0x10, tid=7, ticks=1) + operation(0x30, ticks=2))
    return recording


@pytest.mark.parametrize("options", [
    "", "--call-trace", "--call-ret-trace", "--insn-trace", "--itrace=bp -F +flags --ns",
    "--itrace=cr -F +callindent,+addr", "--itrace=bi10i -F ip,addr,flags,sym", "--itrace=i9i -F ip,insn,insnlen",
    "--itrace=bs100", "--itrace=i7ig2 -F tid,ip,sym -S fibonacci",
    "--itrace=b --show-switch-events --show-task-events"])
@pytest.mark.parametrize("name", ["cpus", "timeless"])
def test_script_equals_perfs(sear, perf, traces, name, options):
    arguments = ["script", "-i", traces / name, *options.split()]
    if name == "timeless" and "s100" not in options:
        arguments += ["--tid", sear("script", "-i", traces / name, "-F", "tid").split()[-1]]
    printed = sear(*arguments)
    assert printed.count("\n") > 100
    assert printed.splitlines() == perf(*arguments).splitlines()


def test_neither_a_pipe_nor_the_number_of_threads_changes_the_output(sear, traces):
    printed = sear("script", "--insn-trace", "-i", traces / "cpus", env=os.environ | {"SEAR_THREADS": "1"})
    assert sear("script", "--insn-trace", "-i", traces / "cpus", env=os.environ | {"SEAR_THREADS": "5"}) == printed
    assert sear("script", "--insn-trace", input=(traces / "pipe").read_bytes(), text=False).decode() == printed


def test_report_counts_every_instruction_that_ran(sear, traces, stepped):
    report = sear("report", "--stdio", "--itrace=i1i", "-n", "--sort=pid", "-i", traces / "cpus")
    counts = [line.split()[1:3] for line in report.splitlines() if line.startswith(" ")]
    assert {int(thread.split(":")[0]): int(count) for count, thread in counts} == \
        {tid: len(path) for tid, path in stepped.paths.items()}


def test_report_has_perfs_events_by_default(sear, perf, traces):
    def headings(tool, *options):
        return [line for line in tool("report", "--stdio", *options, "-i", traces / "cpus").splitlines()
                if line.startswith(("# Samples", "# Event count", "# Children"))]

    assert headings(sear) == headings(perf) != []
    assert headings(sear, "--itrace") == headings(perf, "--itrace") != headings(perf)


def test_flame_and_annotate_show_the_traced_code(sear, traces):
    sear("flame", "--itrace=i10ig", "-i", traces / "cpus", "-o", "graph.svg")
    assert "fibonacci" in Path("graph.svg").read_text()
    assert "call" in sear("annotate", "--stdio", "--itrace=i1i", "-i", traces / "cpus", "fibonacci")


@pytest.mark.parametrize("letters", ["", "=i50ig", "=i100il4be"])
def test_perf_reads_what_inject_makes_as_it_reads_its_own(sear, perf, traces, letters):
    sear("inject", f"--itrace{letters}", "-i", traces / "cpus", "-o", "ours")
    perf("inject", f"--itrace{letters}", "-i", traces / "cpus", "-o", "theirs")
    fields = ["-F", "tid,time,event,ip"]
    expected = perf("script", "-i", "theirs", *fields).splitlines()
    assert len(expected) > 100
    assert perf("script", "-i", "ours", *fields).splitlines() == expected
    assert sear("script", "-i", "ours", *fields).splitlines() == expected


def test_the_log_goes_to_a_file_or_between_the_lines(sear, traces):
    def script(letters):
        return sear("script", f"--itrace={letters}", "-i", traces / "timeless").splitlines()

    samples = script("b")
    assert script("bd") == samples
    log, mixed = Path("intel_pt.log").read_text().splitlines(), script("bd+o")
    known = set(samples)
    assert [line for line in mixed if line in known] == samples
    assert [line for line in mixed if line not in known] == log
    assert sum((a in known) != (b in known) for a, b in zip(mixed, mixed[1:])) > 100


def test_own_samples_take_their_place_in_time(sear):
    with_own_sample().write()
    assert sear("script", "-F", "ip").split() == ["10", "20", "30"]
    assert sear("script", "-F", "ip", "--no-itrace").split() == ["20"]


def test_strip_keeps_only_the_traces_samples(sear, perf):
    with_own_sample().write()
    for options, expected in ([], ["10", "20", "30"]), (["--strip"], ["10", "30"]):
        sear("inject", "--itrace=M", *options, "-i", "perf.data", "-o", "out")
        assert perf("script", "-F", "ip", "-i", "out").split() == expected
        piped = sear("inject", "--itrace=M", *options, "-i", "perf.data", text=False)
        assert perf("script", "-F", "ip", "-i", "-", input=piped, text=False).decode().split() == expected
    assert "--itrace" in sear.fails("inject", "--strip", "-i", "perf.data", "-o", "out")


@pytest.mark.parametrize("kind, name", [(3, "CoreSight"), (99, "number 99")])
def test_another_kind_of_trace_is_named_and_the_rest_is_read(sear, kind, name):
    with_own_sample(kind).write()
    done = sear.run("script", "-F", "ip")
    assert (done.returncode, done.stdout.split()) == (0, ["20"])
    assert name in done.stderr


@pytest.mark.parametrize("letters, complaint", [
    ("k", "no letter 'k'"), ("i5x", "unit"), ("g0", "1 to 1024"), ("l1025", "1 to 1024"), ("s", "number"),
    ("e-z", "no flag"), ("e+", "no flag"), ("d+e", "does not have"), ("L", "does not have"),
    ("i99999999999999999ms", "too long")])
def test_bad_letters_are_refused(sear, letters, complaint):
    assert complaint in sear.fails("script", f"--itrace={letters}")
