"""sear flame on folded stacks and on the text of `perf script`."""

import gzip
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from perfdata import Recording
from support import PROGRAMS, build

FOLDED = "app;main;work 30\napp;main;work;step one 12\n"
SCRIPT = """\
app   10/11 [001]  5.000001:        100 cycles:u:
\t            1010 leaf+0x1 (/bin/app)
\t            1020 main+0x2 (/bin/app)

pool 2   20/21 [002]  6.000001:         30 cycles:u:
\t            2010 [unknown] (/lib/my (old) lib.so)
\t            1020 main+0x2 (/bin/app)

"""
FIRST, SECOND = "app;main;leaf 100\n", "pool 2;main;[my (old) lib.so] 30\n"
NAMES = ["Web Content", "Worker 1", "123", "a 12 34", "[x] [001]", "a;b", "x 1.5: y:", "#1", "dd", "kworker/0:1",
         "sshd: me", "7/8", "pool U", "fifteen chars 1"]


@pytest.fixture(scope="module")
def recordings(sear, tmp_path_factory):
    folder = tmp_path_factory.mktemp("import")
    program = build(folder / "shape", "-O2", "-g", PROGRAMS / "flame_shape.c")
    sear("record", "-q", "-N", "-e", "cpu-clock:u", "-F", 500, "-g", "-o", folder / "chains.data", "--", program)
    return folder / "chains.data"


def draw(sear, content, *options):
    Path("in.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    return sear.run("flame", "--folded", "-i", "in.txt", *options)


def quietly(sear, content, *options):
    done = draw(sear, content, *options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def refusal(sear, content, *options):
    done = draw(sear, content, *options)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def weights(folded):
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in folded.splitlines())}


def subtitle(sear, content):
    sear("flame", "-i", "-", input=content)
    return ElementTree.parse("flame.svg").find(".//*[@id='subtitle']").text


def named_threads(with_chains):
    recording = Recording()
    event = recording.event("cycles", "ip tid time cpu period" + " callchain" * with_chains, sample_id_all=1)
    for pid, name in enumerate(NAMES, 100):
        recording.comm(pid, name, event=event)
        recording.mmap(pid, 0x400000, 0x1000, "/absent/app", event=event)
        recording.sample(event, ip=0x400010, pid=pid, tid=pid, time=pid * 10**9, cpu=1, period=pid,
                         callchain=[2**64 - 512, 0x400010, 0x400020])
    return recording


@pytest.mark.parametrize("text, expected", [(FOLDED, FOLDED), (SCRIPT, FIRST + SECOND)], ids=["folded", "script"])
@pytest.mark.parametrize("save", [
    lambda text: text.encode(),
    lambda text: text.rstrip().encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.encode("utf-16"),
    lambda text: text.expandtabs(4).encode(),
    lambda text: re.sub("[ \t]+", " ", text).encode(),
    lambda text: f"# run 7\n\n{text}".encode(),
    lambda text: gzip.compress(text[:25].encode()) + gzip.compress(text[25:].encode()),
])
def test_text_is_recognised_however_it_was_saved(sear, text, expected, save):
    assert quietly(sear, save(text)) == expected
    assert sear("flame", "--folded", input=save(text), text=False).decode() == expected


def test_text_of_many_blocks_loses_nothing(sear):
    assert weights(quietly(sear, gzip.compress(SCRIPT.encode() * 9000)))["app;main;leaf"] == 900000
    long = "a;" + "b" * 700000 + " 3\n"
    assert quietly(sear, long) == long


@pytest.mark.parametrize("form", ["file_bytes", "pipe_bytes"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_recording_comes_from_a_pipe_or_gzip_too(sear, form, pack):
    content = pack(getattr(named_threads(True), form)())
    expected = {f"{name.replace(';', ':')};[app];[app]": pid for pid, name in enumerate(NAMES, 100)}
    assert weights(draw(sear, content).stdout) == expected
    assert weights(sear("flame", "--folded", input=content, text=False).decode()) == expected
    with open("in.txt", "rb") as file:
        assert weights(sear("flame", "--folded", "-i", "-", stdin=file)) == expected


def test_damaged_gzip_is_an_error(sear):
    packed = gzip.compress(FOLDED.encode())
    assert "'in.txt': its gzip data is cut short" in refusal(sear, packed[:-9])
    assert "damaged" in refusal(sear, packed[:-8] + bytes(8))


@pytest.mark.parametrize("options", [[], ["-F", "+pid,+misc,+srcline", "--ns", "--header"], ["-F", "-time,-dso"],
                                     ["-F", "comm,period,ip,sym,dso"], ["--show-mmap-events", "--show-task-events"]])
def test_script_text_draws_what_the_recording_does(sear, recordings, options):
    text = sear("script", "-i", recordings, *options)
    expected = sear("flame", "--folded", "-i", recordings)
    if "-time,-dso" in options:
        expected = re.sub(r"\[[^];]*\]", "[unknown]", expected)
    assert weights(quietly(sear, text)) == weights(expected)


@pytest.mark.parametrize("which", ["perf", "system_perf"])
@pytest.mark.parametrize("with_chains", [True, False])
@pytest.mark.parametrize("fields", ["+pid", "+misc", "-cpu,-time", "-cpu,-event", "comm,tid,period,ip,sym,dso"])
def test_any_name_of_a_thread_keeps_its_samples(sear, request, which, with_chains, fields):
    named_threads(with_chains).write()
    text = request.getfixturevalue(which)("script", "-F", fields)
    stack = ";[app]" * (1 + with_chains)
    assert weights(quietly(sear, text)) == {name.replace(";", ":") + stack: pid for pid, name in enumerate(NAMES, 100)}


@pytest.mark.parametrize("text, expected", [
    ("\n\t      10 leaf\n\t      20 main\n\n" * 2, "main;leaf 2"),
    ("           401010 leaf\n" * 2, "leaf 2"),
    ("              dd            401010 add\n", "dd;add 1"),
    ("# memory nodes\n#    0 [24G]: 0-23\napp 7 1.5: 3 cycles:                0\n\n", "app 3"),
    ("app 15294 cpu-clock:\n\t 10 f (/a)\n", "app;f 1"),
    ("app      15294 cpu-clock:\n\t 10 f (/a)\n", "app;f 15294"),
    ("app 7 [000] 1.5: sched:sched_switch: prev_comm=a 1 2.0: b ==> next_pid=0\n", "app 1"),
    ("app 7 1.5: 2 faults:     5615658db1e0 data (/a) ffffffff8187cfb8 load+0x2 ([kernel.kallsyms]) ABI:2 AX:0x0\n",
     "app;load 2"),
    ("7/7 1.5: 1 branches:   call           404de7 from+0x5 (a.so) =>           4307e0 to+0x0 (a.so)\n", "from 1"),
    ("app 7 1.5: 3 cycles:\n\t 10 void f<int (*)(int)>(int) const+0x4 (/a (deleted))\n\t 20 _Z4betav (/a)\n"
     " insn: 01 fa\n", "app;beta;f<int (*)(int)> 3"),
    ("app 7 1.5: 3 cycles:\n\t 10 [unknown] (/tmp/perf-7.map)\n\t 20 [unknown] (/lib/snd-pcm.ko.xz)\n",
     "app;[snd_pcm];[JIT] tid 7 3"),
])
def test_fields_are_told_apart(sear, text, expected):
    assert quietly(sear, text) == expected + "\n"


def test_events_are_never_summed(sear):
    text = SCRIPT.replace("30 cycles:u", "30 instructions:u")
    first = draw(sear, text)
    assert first.stdout == FIRST and "instructions:u" in first.stderr
    assert quietly(sear, text, "-e", "instructions:u") == SECOND
    assert "no samples of 'faults'" in refusal(sear, text, "-e", "faults")
    header = "# event : name = cycles, \n# event : name = instructions, \n"
    assert "several events" in refusal(sear, header + SCRIPT.replace("cycles:u:", ""))


def test_the_unit_is_named(sear):
    assert subtitle(sear, SCRIPT) == "Width is a count: 130 cycles:u in 2 samples"
    assert subtitle(sear, "a 1 1.0: 2500000 cpu-clock:\n") == "Width is time: 2.50 ms of cpu-clock in 1 sample"
    assert subtitle(sear, "a 1 1.0: cpu-clock:\n" * 2) == "Width is a count: 2 samples of cpu-clock"
    assert subtitle(sear, "a;b 1000.25\n") == "Width is a count: 1,000.25 samples"


def test_weights_may_be_fractions_or_huge(sear):
    assert quietly(sear, "a;b 2\na;c 0.1\na;c 0.20000000000000004\na;d 1.5e-3\n") == "a;b 2\na;c 0.3\na;d 0.0015\n"
    assert quietly(sear, f"a;b {2**63 + 1}\n") == f"a;b {2**63 + 1}\n"
    assert "line 2" in refusal(sear, f"a;b {2**63}\na;c {2**63}\n")


@pytest.mark.parametrize("line, cause", [("a;b", "a weight"), ("a;b 1,5", "1234.5"), ("a;b -1", "negative")])
def test_a_bad_folded_line_is_named(sear, line, cause):
    done = draw(sear, f"{FOLDED}{line}\n")
    assert done.stdout == FOLDED and re.search(f"'in.txt': skipped line 3: .*{cause}", done.stderr)
    assert re.search(f"line 1: .*{cause}", refusal(sear, line + "\n"))


def test_stray_lines_are_counted_and_change_no_stack(sear):
    done = draw(sear, SCRIPT.replace("\t            1020", "Warning:\nProcessed 5 events and lost 1 chunks!\n\t 1020"))
    assert done.stdout == FIRST + SECOND
    assert "skipped line 3" in done.stderr and "skipped 4 of 12 lines" in done.stderr


@pytest.mark.parametrize("head, expected", [(0, SECOND), (4, FIRST)])
def test_frames_without_their_sample_join_no_other(sear, head, expected):
    lines = SCRIPT.splitlines(keepends=True)
    done = draw(sear, "".join(lines[:head] + lines[head + 1:]))
    assert done.stdout == expected and f"line {head + 1}: the frames" in done.stderr


@pytest.mark.parametrize("option, value", [("--comms", "app"), ("-p", 10), ("-t", 11), ("-C", 1), ("--time", "4,5.5"),
                                           ("--dsos", "app"), ("--symbols", "leaf")])
def test_a_filter_applies_or_is_refused_by_name(sear, option, value):
    assert quietly(sear, SCRIPT, option, value) == FIRST
    assert f"cannot apply {option}" in refusal(sear, FOLDED, option, value)
    assert f"cannot apply {option}" in refusal(sear, "\t          401010\n", option, value)


def test_no_samples_give_a_picture_that_says_so(sear):
    recording = Recording()
    recording.event("cycles")
    for content in recording.file_bytes(), b"# ========\n# captured on: today\n":
        done = sear.run("flame", input=content, text=False)
        assert done.returncode == 0 and b"no samples" in done.stderr
        assert "no samples" in ElementTree.parse("flame.svg").find(".//*[@id='subtitle']").text


def test_public_texts_lose_no_sample(sear, corpus):
    for path in (corpus / "script-text").iterdir():
        heads = re.findall(r"^[^\s#].*? (?:\d+\.\d+: +(\d+) +)?([a-z][\w:-]+): ", path.read_text(), re.MULTILINE)
        totals = Counter()
        for period, event in heads:
            totals[event] += int(period or 1)
        assert totals
        for event, total in totals.items():
            assert sum(weights(quietly(sear, path.read_bytes(), "-e", event)).values()) == total, path


@pytest.mark.parametrize("chains", [False, True])
def test_a_thread_with_an_empty_name_keeps_its_samples(sear, chains):
    def sample(comm, tid):
        head = f"{comm if chains else comm.rjust(16)} {tid:7}  6582.164006:     250000 cpu-clock: "
        return head + ("\n\t" if chains else " ") + "    5558cf5c016a w+0x11 (/bin/m)\n" + ("\n" if chains else "")

    text = sample("app", 7) + sample("", 8) + sample("app", 7)
    folded = sear("flame", "--folded", "-i", "-", input=text)
    assert sorted(folded.splitlines()) == ["[unknown];w 250000", "app;w 500000"]
