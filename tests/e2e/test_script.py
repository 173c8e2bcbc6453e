"""sear script, against perf 6.12 on recordings that perf makes."""

import re
import subprocess

import pytest

from support import PROGRAMS, build

RECORDINGS = {
    "flat": "-e cpu-clock:u -F 1000 --sample-cpu --switch-events",
    "chains": "-e cpu-clock:u -F 1000 -g",
    "stacks": "-e cpu-clock:u -F 200 --call-graph dwarf",
    "mixed": "-e cpu-clock/call-graph=fp/u,task-clock:u -F 500",
    "untimed": "-e cpu-clock:u -F 1000 --no-timestamp --per-thread",
    "clocked": "-e cpu-clock:u -F 1000 -k monotonic --user-regs -I",
    "faults": "-e page-faults:u -c 1 -d -W --data-page-size --code-page-size",
}


@pytest.fixture(scope="module")
def recorded(perf, tmp_path_factory):
    """Gives the path of one of RECORDINGS."""
    folder = tmp_path_factory.mktemp("script")
    program = build(folder / "shape", "-O2", "-g", "-fno-omit-frame-pointer", PROGRAMS / "flame_shape.c")

    def record(name):
        path = folder / f"{name}.data"
        if not path.exists():
            perf("record", "-q", "-N", *RECORDINGS[name].split(), "-o", path, program)
        return path

    return record


def own_code(text):
    """Without the frames of system libraries, whose names depend on the debug files that are installed, nor the
    callers of the vDSO, from which perf cannot unwind without a copy in its cache."""
    text = re.sub(r"(?m)^\t.*\(\[vdso\]\)\n(\t.*\n)*", "", text)
    return [line for line in text.splitlines() if not re.search(r"\(/(usr/)?lib|\[vdso\]|(?<!step)\+\w+ \(inl", line)]


@pytest.mark.parametrize("name, flags", [
    *((name, "") for name in RECORDINGS),
    ("flat", "--ns"),
    ("flat", "--reltime"),
    ("flat", "--deltatime"),
    ("flat", "--show-mmap-events --show-task-events --show-switch-events -F +misc"),
    ("flat", "-F comm,pid,tid,cpu,time"),
    ("flat", "-F pid,period,event"),
    ("flat", "-F ip,dsoff"),
    ("flat", "-F +pid,-period -F -cpu"),
    ("flat", "-F sw:comm,ip"),
    ("flat", "-F hw:comm,ip"),
    ("flat", "-S spin -F ip,sym,srcline"),
    ("flat", "-S spin -F tid,ip,srccode"),
    ("flat", "-S spin -F ip,srcline --full-source-path"),
    ("flat", "--show-round-events"),
    ("flat", "--header"),
    ("flat", "--header-only -I"),
    ("clocked", "-F tod,time,uregs,iregs"),
    ("chains", "-S spin --stop-bt spin -F ip,sym,symoff,srccode"),
    ("flat", "-c shape --time 10%-50%"),
    ("chains", "-G"),
    ("chains", "-F comm,tid"),
    ("chains", "--max-stack 2 --show-task-events"),
    ("stacks", "--no-inline"),
    ("untimed", "--show-mmap-events --show-task-events"),
    ("faults", "-F addr,data_src,weight,ip,data_page_size,code_page_size"),
])
def test_prints_what_perf_prints(sear, perf, recorded, name, flags):
    arguments = ["script", "-i", recorded(name), *flags.split()]
    expected = own_code(perf(*arguments))
    assert expected
    assert own_code(sear(*arguments)) == expected


@pytest.mark.parametrize("name", ["mem-loads-weight-4.4", "weight-struct-load-latency-5.17", "user-only-5.15"])
def test_prints_what_perf_prints_for_other_machines(sear, perf, corpus, name):
    arguments = ["script", "-f", "-i", corpus / f"{name}.data", "--symfs", ".", "--show-task-events"]
    assert sear(*arguments) == perf(*arguments)


def test_inline_expands_frame_pointer_chains_too(sear, recorded):
    assert "(inlined)" not in sear("script", "-i", recorded("chains"))
    assert re.search(r" step\+0x\w+ \(inlined\)\n.* spin\+", sear("script", "-i", recorded("chains"), "--inline"))


def test_the_text_does_not_depend_on_the_number_of_threads(sear, recorded, monkeypatch):
    texts = set()
    for threads in ("1", "5"):
        monkeypatch.setenv("SEAR_THREADS", threads)
        texts.add(sear("script", "-i", recorded("stacks")))
    assert len(texts) == 1


@pytest.mark.parametrize("flags, message", [
    ("-F cpu", "--sample-cpu"),
    ("-F perod", "Did you mean 'period'"),
    ("-F comm,+ip", "before every field"),
    ("-F soft:comm", "unknown type"),
    ("-F ip,symoff", "'sym'"),
    ("-F brstackinsn", "brstackinsn"),
    ("--gen-script python", "gen-script"),
    ("--reltime --deltatime", "together"),
])
def test_what_cannot_be_printed_is_refused_by_name(sear, recorded, flags, message):
    assert message in sear.fails("script", "-i", recorded("chains"), *flags.split())


def test_a_filter_that_matches_nothing_says_so(sear, recorded):
    done = sear.run("script", "-i", recorded("flat"), "-c", "other")
    assert (done.stdout, "no sample matches" in done.stderr) == ("", True)


def test_a_full_disk_is_an_error(sear, recorded):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([sear.path, "script", "-i", recorded("flat")], stdout=full, stderr=subprocess.PIPE,
                              check=False)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_a_reader_that_leaves_is_no_error(sear, recorded):
    with subprocess.Popen([sear.path, "script", "-i", recorded("flat")], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
