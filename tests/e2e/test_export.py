"""sear export, pprof as an input, and several inputs at once."""

import base64
import gzip
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from browser import Browser
from perfdata import Recording
from support import PROGRAMS, build, need

READERS = Path(os.environ.get("SEAR_TOOLS_CACHE", "/var/tmp/sear-tools")) / "readers/node_modules"
MS = 1000000
HOSTILE = b'say "hi" \\ \xff</script>'
FUNCTIONS = {"main": 0x10000, "parse": 0x20000, "solve": 0x30000}
# The thread, the millisecond and the stack of each sample, which weighs a millisecond.
SAMPLES = [(7, 1, "main;parse"), (7, 2, "main;solve"), (8, 3, "solve"), (7, 4, "main;solve"), (7, 5, "main;parse")]
STACKS = {"boss;main;parse": 2 * MS, "boss;main;solve": 2 * MS, "helper;solve": MS}


def stacks_of(folded):
    return {stack: float(weight) for stack, weight in (line.rsplit(" ", 1) for line in folded.splitlines())}


def write_recording(path="perf.data", events=("cpu-clock",), order="<"):
    """Each event gets all of SAMPLES. The functions are named by KSYMBOL records, so no binary is needed."""
    recording = Recording(order)
    made = [recording.event(name, "identifier ip tid time period callchain", type=1, sample_period=MS,
                            config={"cpu-clock": 0, "page-faults": 2}[name]) for name in events]
    recording.comm(7, "boss")
    recording.comm(7, "helper", tid=8)
    base = 0xffffffffc0000000
    for name, start in FUNCTIONS.items():
        recording.record("ksymbol", recording.pack("QIHH", base + start, 16, 1, 0) + name.encode().ljust(8, b"\0"))
    for event in made:
        for tid, millisecond, stack in SAMPLES:
            chain = [base + FUNCTIONS[name] + 4 for name in reversed(stack.split(";"))]
            recording.sample(event, misc=1, ip=chain[0], pid=7, tid=tid, time=(1000 + millisecond) * MS,
                             period=MS if event.name == "cpu-clock" else 3, callchain=[2**64 - 128, *chain])
    recording.write(path)
    return path


def varint(value):
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """Protocol buffers, from pairs of a field's number and an integer or bytes."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int) else
                    varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)


def handmade_pprof(packed=True, weight=30, location=900, type_name=b"cpu", unit=b"nanoseconds"):
    """`inner`, inlined into `outer`, called from an unnamed place in libx.so. The ids are not dense."""
    def repeated(number, values):
        return [(number, b"".join(map(varint, values)))] if packed else [(number, value) for value in values]

    strings = [b"", b"samples", b"count", type_name, unit, b"inner", b"outer", b"/lib/libx.so"]
    return message(
        (1, message((1, 1), (2, 2))), (1, message((1, 3), (2, 4))),
        (2, message(*repeated(1, [location, 5]), *repeated(2, [3, weight]))),
        (3, message((1, 4), (2, 4096), (3, 8192), (5, 7))),
        (4, message((1, 900), (4, message((1, 70), (2, 11))), (4, message((1, 60), (2, 12))))),
        (4, message((1, 5), (2, 4), (3, 5000))),
        (5, message((1, 70), (2, 5))), (5, message((1, 60), (2, 6))), *((6, text) for text in strings))


def go_pprof(*args):
    need("go")
    return subprocess.run(["go", "tool", "pprof", *args], check=True, capture_output=True, text=True).stdout


def pprof_top(path, *options):
    """The flat and the cumulative value of each function."""
    rows = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.*?)(?: \(inline\))?$",
                      go_pprof("-top", "-nodefraction=0", *options, path), re.MULTILINE)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def speedscope_stacks(text):
    """For each profile, its stacks and their weights in order."""
    file = json.loads(text)
    names = [frame["name"] for frame in file["shared"]["frames"]]
    return {profile["name"]: [(";".join(names[i] for i in stack), weight)
                              for stack, weight in zip(profile["samples"], profile["weights"], strict=True)]
            for profile in file["profiles"]}


def firefox_samples(text):
    """For each thread, the time, the weight, the names and the categories of each sample."""
    file = json.loads(text)

    def frames(thread, stack):
        if stack is None:
            return []
        frame = thread["stackTable"]["frame"][stack]
        name = thread["stringArray"][thread["funcTable"]["name"][thread["frameTable"]["func"][frame]]]
        category = file["meta"]["categories"][thread["frameTable"]["category"][frame]]["name"]
        return [*frames(thread, thread["stackTable"]["prefix"][stack]), (name, category)]

    return {thread["name"]: [(moment, weight, *zip(*frames(thread, stack))) for moment, weight, stack in
                             zip(*(thread["samples"][column] for column in ("time", "weight", "stack")), strict=True)]
            for thread in file["threads"]}


@pytest.fixture(scope="module")
def shape(sear, tmp_path_factory):
    program = build(tmp_path_factory.mktemp("export") / "shape", "-O2", "-g", "-Wl,--build-id=0x0123456789abcdef",
                    PROGRAMS / "flame_shape.c")
    path = program.with_name("shape.data")
    sear("record", "-q", "--no-buildid-cache", "-e", "cpu-clock", "-F", 2000, "-g", "-o", path, "--", program)
    return path


@pytest.mark.parametrize("order", "<>")
def test_folded_export_has_the_recorded_stacks(sear, order):
    assert stacks_of(sear("export", "--to", "folded", "-i", write_recording(order=order))) == STACKS


def test_filters_choose_the_exported_samples(sear):
    assert stacks_of(sear("export", "--to", "folded", "--tid", 8, write_recording())) == {"helper;solve": MS}


def test_go_pprof_reads_counts_times_events_and_threads(sear):
    sear("export", "--to", "pprof", "-i", write_recording(events=("cpu-clock", "page-faults")), "-o", "p.gz")
    counts = {"main": (0, 4), "parse": (2, 2), "solve": (3, 3)}
    assert pprof_top("p.gz", "-unit=ms") == counts
    assert pprof_top("p.gz", "-sample_index=page-faults") == {"main": (0, 12), "parse": (6, 6), "solve": (9, 9)}
    assert pprof_top("p.gz", "-unit=ms", "-tagfocus=thread=helper") == {"solve": (1, 1)}
    assert "samples/count cpu/nanoseconds[dflt] page-faults/count" in go_pprof("-raw", "p.gz")


def test_go_pprof_gives_the_totals_of_report_with_inlined_lines_and_build_ids(sear, shape):
    sear("export", "--to", "pprof", "-i", shape, "-o", "p.gz")
    report = sear("report", "-i", shape, "--stdio", "--no-children", "-g", "none", "-F", "period,sym")
    periods = {name: int(period) for period, name in re.findall(r"^ +(\d+) +\[.\] (\S+)", report, re.MULTILINE)}
    top = pprof_top("p.gz", "-unit=ns", "-noinlines")
    assert top["spin"][0] == periods["spin"]
    assert sum(flat for flat, _ in top.values()) == int(re.search(r"approx.\): (\d+)", report)[1])
    raw = go_pprof("-raw", "p.gz")
    assert re.search(r" step \S*flame_shape.c:(9|10) .*\n +spin \S*flame_shape.c:16 ", raw)
    assert "/shape 0123456789abcdef" in raw


def test_pprof_export_draws_as_the_recording_does(sear, shape):
    sear("export", "--to", "pprof", "-i", shape, "-o", "p.gz")
    assert sear("flame", "--folded", "-i", "p.gz") == sear("flame", "--folded", "-i", shape)


def test_speedscope_has_a_profile_for_each_thread_in_time_order(sear):
    assert speedscope_stacks(sear("export", "--to", "speedscope", "-o", "-", write_recording())) == {
        "boss (7)": [("main;parse", MS), ("main;solve", 2 * MS), ("main;parse", MS)], "helper (8)": [("solve", MS)]}


def test_firefox_has_threads_times_and_categories(sear):
    threads = firefox_samples(sear("export", "--to", "firefox", "-o", "-", write_recording()))
    assert threads["helper"] == [(2, 1, ("solve",), ("kernel",))]
    assert [(moment, names[-1]) for moment, _, names, _ in threads["boss"]] == [
        (0, "parse"), (1, "solve"), (3, "solve"), (4, "parse")]


def test_speedscope_itself_loads_the_export(sear):
    page = READERS / "speedscope/dist/release/index.html"
    if not page.exists():
        pytest.skip("speedscope is not installed; tools/export-readers installs it")
    content = base64.b64encode(sear("export", "--to", "speedscope", "-o", "-", write_recording()).encode()).decode()
    Path("load.js").write_text(f'speedscope.loadFileFromBase64("profile.json", "{content}")')
    with Browser("--enable-unsafe-swiftshader") as browser:
        browser.call("Page.navigate", url=f"{page.as_uri()}#localProfilePath={Path('load.js').resolve()}&view=sandwich")
        deadline = time.monotonic() + 60
        while "solve" not in (text := browser.evaluate("document.body?.innerText ?? ''")):
            assert time.monotonic() < deadline, text
            time.sleep(0.1)
    assert "boss (7)" in text and "(1/2)" in text
    rows = re.findall(r"([\d.]+)ms \(\S+\)\s+([\d.]+)\w+ \(\S+\)\s+(\w+)", text)
    assert {name: (float(total), float(own)) for total, own, name in rows} == {
        "main": (4, 0), "parse": (2, 2), "solve": (2, 2)}


def test_the_firefox_profiler_itself_loads_the_export(sear):
    reader = READERS / ".bin/profiler-cli"
    if not reader.exists():
        pytest.skip("the Firefox Profiler's command line is not installed; tools/export-readers installs it")
    sear("export", "--to", "firefox", "-o", "f.json", write_recording())
    # Its home holds a socket, whose path must be short.
    with tempfile.TemporaryDirectory() as home:
        def ask(*args):
            return subprocess.run([reader, *args, "--session", "test"], capture_output=True, text=True, check=False,
                                  env={**os.environ, "HOME": home}, timeout=100)

        # It gives its daemon only half a second, after which that goes on loading by itself.
        loading, deadline = ask("load", "f.json"), time.monotonic() + 60
        try:
            assert not loading.returncode or "did not become ready" in loading.stderr, loading.stderr
            while (done := ask("thread", "functions", "--thread", "t-0", "--json")).returncode:
                assert time.monotonic() < deadline, done.stderr
            answer = json.loads(done.stdout)
        finally:
            ask("stop")
    assert {row["name"]: (row["selfSamples"], row["totalSamples"]) for row in answer["functions"]} == {
        "main": (0, 4), "parse": (2, 2), "solve": (2, 2)}


def test_marks_and_hostile_names_survive_every_format(sear):
    Path("in.txt").write_bytes(b"[truncated];run (a.py:3);" + HOSTILE + b";[blocked] 5\n")
    as_json = ("[truncated]", "run (a.py:3)", HOSTILE.decode("latin-1"), "[blocked]")
    assert speedscope_stacks(sear("export", "--to", "speedscope", "-o", "-", "in.txt")) == {
        "all": [(";".join(as_json), 5)]}
    assert firefox_samples(sear("export", "--to", "firefox", "-o", "-", "in.txt")) == {
        "all": [(0, 5, as_json, ("truncated", "Python", "native", "blocked"))]}
    assert sear("export", "--to", "folded", "in.txt", text=False) == Path("in.txt").read_bytes()
    sear("export", "--to", "pprof", "-o", "p.gz", "in.txt")
    assert sear("flame", "--folded", "-i", "p.gz") == Path("in.txt").read_text(errors="replace")
    assert HOSTILE.decode(errors="replace") in pprof_top("p.gz")


def test_recorded_python_and_waiting_frames_survive_pprof(sear):
    Path("nap.py").write_text("import time\ndef nap():\n    time.sleep(0.2)\n    sum(range(3000000))\nnap()\n")
    done = sear.run("record", "-q", "-g", "--off-cpu", "-e", "cpu-clock", "--", sys.executable, "nap.py")
    if done.returncode:
        pytest.skip(f"waiting time cannot be recorded here: {done.stderr}")
    sear("export", "--to", "pprof", "-o", "p.gz")
    folded = sear("flame", "--folded", "-i", "p.gz")
    assert folded == sear("flame", "--folded", "-i", "perf.data") == sear("export", "--to", "folded")
    assert re.search(r"nap \(nap.py:4\)", folded) and "[blocked] " in folded
    weights = Counter()
    for _, weight, _, categories in firefox_samples(sear("export", "--to", "firefox", "-o", "-")).popitem()[1]:
        weights[categories[-1]] += weight
    assert weights["blocked"] > 150


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_pprof_is_read_packed_or_not_and_gzipped_or_not(sear, packed, wrap):
    folded = sear("flame", "--folded", "-i", "-", input=wrap(handmade_pprof(packed)), text=False)
    assert folded == b"[libx.so];outer;inner 30\n"


def test_a_sample_type_is_chosen_by_name(sear):
    Path("p").write_bytes(handmade_pprof())
    assert sear("flame", "--folded", "-i", "p", "-e", "samples") == "[libx.so];outer;inner 3\n"
    assert "It has 'samples', 'cpu'" in sear.fails("flame", "--folded", "-i", "p", "-e", "cycles")
    assert "cannot apply --comms" in sear.fails("flame", "--folded", "-i", "p", "--comms", "x")


def test_the_profiles_of_go_itself_are_read(sear):
    need("go")
    subprocess.run(["go", "run", PROGRAMS / "go_profiles.go"], check=True)

    def weight_of(function, *args):
        return sum(weight for stack, weight in stacks_of(sear("flame", "--folded", *args)).items()
                   if stack.endswith("main.main;" + function))

    assert weight_of("main.spin", "-i", "cpu.pprof") == pprof_top("cpu.pprof", "-unit=ns")["main.spin"][0]
    assert weight_of("main.keep", "-i", "heap.pprof") == pytest.approx(8 << 20, rel=0.01)
    assert weight_of("main.drop", "-i", "heap.pprof") < 1 << 20
    assert weight_of("main.drop", "-i", "heap.pprof", "-e", "alloc_space") == pytest.approx(24 << 20, rel=0.01)


@pytest.mark.parametrize("content, cause", [
    (handmade_pprof(location=901), "location 901"), (handmade_pprof(weight=-30), "negative"),
    (handmade_pprof()[:-3], "pprof message"), (gzip.compress(handmade_pprof(), mtime=0)[:-12], "cut short")])
def test_bad_pprof_is_refused_and_the_old_output_stays(sear, content, cause):
    Path("bad").write_bytes(content)
    Path("out").write_text("earlier")
    complaint = sear.fails("export", "--to", "speedscope", "-i", "bad", "-o", "out")
    assert "'bad'" in complaint and cause in complaint
    assert Path("out").read_text() == "earlier" and sorted(os.listdir()) == ["bad", "out"]


def test_a_small_pprof_file_cannot_ask_for_huge_stacks(sear):
    line = (4, message((1, 70)))
    extra = message((4, message((1, 6), *[line] * 1000)), (2, message((1, b"\6" * 1000), (2, b"\1\1"))))
    Path("deep").write_bytes(handmade_pprof() + extra)
    assert "deeper than those of any program" in sear.fails("flame", "-i", "deep")


def test_damaged_pprof_never_crashes(sear):
    chance = random.Random(1)
    for _ in range(80):
        content = bytearray(handmade_pprof(chance.random() < 0.5))
        for _ in range(chance.randint(1, 3)):
            content[chance.randrange(len(content))] = chance.choice([0, 1, 2, 127, 255, chance.randrange(256)])
        done = sear.run("export", "--to", chance.choice(["pprof", "firefox", "speedscope"]), "-i", "-", "-o", "-",
                        input=bytes(content), text=False)
        assert done.returncode in (0, 1) and b"Sanitizer" not in done.stderr, content


def test_inputs_of_every_kind_add_up(sear):
    write_recording()
    sear("export", "--to", "pprof", "-o", "p.gz")
    Path("script.txt").write_text(sear("script"))
    Path("folded.txt").write_text("boss;main;parse 0.5\n")
    inputs = ["-i", "perf.data", "-i", "p.gz", "-i", "script.txt", "-i", "folded.txt"]
    expected = {stack: 3 * weight + (0.5 if "parse" in stack else 0) for stack, weight in STACKS.items()}
    for command in (["flame", "--folded"], ["export", "--to", "folded"]):
        done = sear.run(*command, *inputs)
        assert stacks_of(done.stdout) == expected
        assert "'folded.txt': it does not say what its weights measure" in done.stderr


def test_recordings_are_placed_on_one_timeline_by_when_they_were_made(sear):
    os.utime(write_recording("late.data"), (2000, 2000))
    os.utime(write_recording("early.data"), (1999, 1999))
    threads = firefox_samples(sear("export", "--to", "firefox", "-o", "-", "late.data", "early.data"))
    assert [moment for moment, *_ in threads["helper"]] == [2, 1002]


@pytest.mark.parametrize("command", [["flame", "--folded"], ["export", "--to", "pprof"]])
def test_different_events_and_units_are_not_added_up(sear, command):
    write_recording("time.data")
    write_recording("faults.data", events=("page-faults",))
    Path("slow.pb").write_bytes(handmade_pprof(unit=b"seconds"))
    assert ("cannot add 'faults.data', which measures 'page-faults' (count), to 'cpu-clock' (nanoseconds)"
            in sear.fails(*command, "-i", "time.data", "-i", "faults.data"))
    assert "'cpu' (seconds)" in sear.fails(*command, "-i", "time.data", "-i", "slow.pb")


@pytest.mark.parametrize("command", ["report", "script"])
def test_other_commands_say_what_takes_pprof_and_several_inputs(sear, command):
    Path("p.gz").write_bytes(gzip.compress(handmade_pprof()))
    assert "It is a pprof file" in sear.fails(command, "-i", "p.gz")
    done = sear.run(command, "-i", write_recording("a.data"), "-i", write_recording("b.data"))
    assert done.returncode == 0 and "only the last -i, 'b.data'; 'sear flame' and 'sear export' add up" in done.stderr


def test_export_refuses_to_replace_an_input_and_wants_a_format(sear):
    Path("a.txt").write_text("main 1\n")
    assert "replace the input" in sear.fails("export", "--to", "pprof", write_recording(), "a.txt", "-o", "a.txt")
    assert "--to takes pprof" in sear.fails("export")
    assert "no format 'xml'" in sear.fails("export", "--to", "xml")
