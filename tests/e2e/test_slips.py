"""What a newcomer types by mistake, or in short, and what sear makes of it."""

import re
import subprocess
from pathlib import Path

import pytest

from marks import MarkedRecording
from support import build, need

SOURCE = """namespace ns {
struct __attribute__((abi_tag("v2"))) tagged {};
tagged make(int, long) { __asm__ volatile("in_make: nop"); return {}; }
template <class T> T twice(T value) { __asm__ volatile("in_twice: nop"); return value; }
inline __attribute__((always_inline)) void add() { make(1, 2); __asm__ volatile("nop; in_add: nop"); }
void host() { add(); twice(1); __asm__ volatile("nop; in_host: nop"); }
void caller() { host(); __asm__ volatile("nop; in_caller: nop"); }
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    need("g++", "nm", "objcopy", "objdump")
    source = tmp_path_factory.mktemp("names") / "names.cpp"
    source.write_text(SOURCE)
    path = build(source.with_suffix(".so"), "-g", "-O0", "-shared", "-fPIC", "-nostdlib", source, compiler="g++")
    labels = re.findall(r"(\w+) t in_(\w+)", subprocess.check_output(["nm", path], text=True))
    subprocess.run(["objcopy", "-w", "--strip-symbol=in_*", path], check=True)
    return path, {name: int(address, 16) for address, name in labels}


@pytest.fixture
def recorded(library):
    recording = MarkedRecording(library).add(["caller", "add", "make"], 6).add(["caller", "host", "twice"], 3)
    recording.add(["caller", "add"], 1).write()


@pytest.mark.parametrize("name, weight", [("ns::make", 6), ("ns::make[abi:v2]", 6), ("ns::twice", 3)])
def test_every_command_takes_a_short_name(sear, recorded, name, weight):
    assert re.findall(r"[\d.]+%", sear("report", "-q", "--no-children", "-g", "none", "-S", name)) == [f"{weight}0.00%"]
    assert sear("flame", "--folded", "--symbols", name).split()[-1] == str(weight)
    assert sear("script", "-F", "period", "-S", name).split() == [str(weight)]
    assert name in sear("annotate", name)


def test_name_that_matches_nothing_gets_advice(sear, recorded):
    for slip in ["twice", "ns::twic"]:
        assert "did you mean 'ns::twice<int>'" in sear.run("report", "-S", slip).stderr
    assert "--no-children" in sear.fails("flame", "--symbols", "ns::caller")


def test_inlined_function_is_annotated_in_its_host(sear, recorded):
    done = sear.run("annotate", "ns::add")
    assert "<ns::host()>:" in done.stdout and "is inlined, so this shows all of 'ns::host()'" in done.stderr
    assert "all its time is in what it calls" in sear.fails("annotate", "ns::caller")
    assert "holds no sample" in sear.fails("annotate", "ns::absent")


def test_recording_in_the_wrong_place_gets_the_right_command(sear, recorded):
    assert "write -i perf.data" in sear.fails("annotate", "perf.data")
    assert "write -i perf.data" in sear.fails("flame", "perf.data")
    done = sear.run("compare", "true", "perf.data")
    assert done.returncode == 2 and "sear diff" in done.stderr


@pytest.mark.parametrize("command", ["report --stdio", "report --header-only", "script", "evlist", "annotate", "flame"])
def test_pipe_without_a_recording_points_to_the_file(sear, recorded, command):
    assert "-i perf.data reads the file" in sear.run(*command.split(), input="\n").stderr
    Path("perf.data").unlink()
    assert "reads the file" not in sear.run(*command.split(), input="\n").stderr


@pytest.mark.parametrize("command", ["flame", "flame --", "record", "stat"])
def test_script_gets_its_interpreter(sear, command):
    Path("job.py").write_text("pass\n")
    for name in ["job.py", "./job.py"]:
        assert f"write python3 {name}." in sear.run(*command.split(), name).stderr


def test_program_is_not_taken_for_a_profile(sear):
    Path("job").write_text("#!/bin/sh\n")
    assert "chmod +x job" in sear.fails("flame", "job")
    Path("job").chmod(0o755)
    assert "write ./job" in sear.fails("flame", "job")


@pytest.mark.parametrize("text", ["import os\n\nlimit = 5\nprint(limit)\nexit()\n", "int a;\nint b;\nf(); g 3\n"])
def test_text_that_is_mostly_not_stacks_leaves_the_picture_alone(sear, text):
    Path("flame.svg").write_text("good")
    Path("source").write_text(text)
    assert "is not a profile" in sear.fails("flame", "-i", "source")
    assert Path("flame.svg").read_text() == "good"


@pytest.mark.parametrize("options", ["-o x.png", "-o x.PDF", "-o x.svg.gz", "-o x.txt", "--folded -o x.svg"])
def test_ending_of_another_format_is_refused_before_recording(sear, options):
    assert "not what its name says" in sear.fails("flame", *options.split(), "--", "touch", "ran")
    assert not Path("ran").exists() and not Path(options.split()[-1]).exists()


@pytest.mark.parametrize("word, command", [("flamegraph", "flame"), ("flame-graph", "flame"), ("recording", "record")])
def test_longer_word_for_a_command_gets_the_command(sear, word, command):
    assert f"Did you mean '{command}'?" in sear.fails(word)
