"""Called through a link named perf, sear serves the tools that drive perf."""

import collections
import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import PROGRAMS, Tool, build, need

ROUNDS = 20

# What inferno's collapser, which cargo-flamegraph uses, needs of a line. It takes the last word for the module.
EVENT_LINE = re.compile(r"\S.*? +\d+(/\d+)? +(\[\d+\] +)?\d+\.\d+: +\d+ +\S+: ?")
STACK_LINE = re.compile(r"\s+[0-9a-f]+ (\S.*?)(?:\+0x[0-9a-f]+)? \(\S+\)")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program") / "two_to_one", "-O1", "-g", PROGRAMS / "two_to_one.c")


@pytest.fixture
def link(sear, scratch):
    (scratch / "perf").symlink_to(sear.path)
    return Tool(scratch / "perf")


def collapse(text):
    """The samples of each stack, from the leaf to the root."""
    stacks = collections.Counter()
    for sample in text.removesuffix("\n\n").split("\n\n"):
        event, *frames = sample.split("\n")
        assert EVENT_LINE.fullmatch(event)
        assert all(map(STACK_LINE.fullmatch, frames)), sample
        stacks[tuple(STACK_LINE.fullmatch(frame)[1] for frame in frames)] += 1
    return stacks


@pytest.mark.parametrize("recording, printing", [([], []), (["-z=3"], ["--no-inline"])])
def test_cargo_flamegraphs_command_lines_give_whole_stacks(link, program, recording, printing):
    link("--help")
    link("record", "-F", 997, "--call-graph", "dwarf,64000", "-g", *recording, "-o", "perf.data", program, ROUNDS)
    hottest, _ = collapse(link("script", "--force", *printing, "-i", "perf.data")).most_common(1)[0]
    assert {"heavy", "light"} & set(hottest[:2]) and "main" in hottest and hottest[-1] == "_start"


def test_pythons_frames_and_the_mark_of_a_cut_stack_suit_the_collapser(link, program):
    link("record", "-F", 997, "-g", "/usr/bin/python3", "-c", "def a_name(): sum(range(5000000))\na_name()")
    own = "".join(f"{sample}\n\n" for sample in link("script", "--force").split("\n\n") if "a_name" in sample)
    assert any(frame.startswith("a_name (") for stack in collapse(own) for frame in stack)
    link("record", "-F", 997, "--call-graph", "dwarf,8", program, ROUNDS)
    assert any(stack[-1:] == ("[truncated]",) for stack in collapse(link("script", "--force")))


def test_hotspots_questions_get_true_answers(link, sear):
    assert link("--version").startswith("perf version 6.12 (sear ") and sear("--version").startswith("sear version")
    features = link("version", "--build-options")
    assert features == link("-vv")
    assert "zstd: [ on  ]" in features and "libtraceevent: [ on  ]" in features and "aio: [ on  ]" not in features
    offered = link("record", "--help").partition("that sear lacks")[0]
    assert "--sample-cpu" in offered and "--switch-events" in offered


@pytest.mark.parametrize("options", ["--call-graph dwarf --mmap-pages 64K --sample-cpu --switch-events",
                                     "--call-graph dwarf,8192 --event cpu-clock --mmap-pages 128"])
def test_hotspots_parser_finds_every_sample_and_the_callers(link, program, options):
    parser = next(Path("/usr/lib").glob("*/libexec/hotspot-perfparser"), None)
    if not parser:
        pytest.skip("hotspot is not installed")
    link("record", "-o", "perf.data", *options.split(), program, ROUNDS)
    samples = len(link("script", "-F", "tid").split())
    assert f"samples: {samples}\n" in Tool(parser)("--input", "perf.data", "--print-stats")
    stream = Tool(parser)("--input", "perf.data", "--max-frames", 1024, text=False)
    for name in (b"heavy", b"light", b"main", b"_start"):
        assert len(name).to_bytes(4, "big") + name in stream


def test_a_process_that_is_attached_to_is_recorded_until_the_driver_ends_the_recorder(link, program):
    with subprocess.Popen([program, str(10**9)]) as running:
        try:
            with subprocess.Popen([link.path, "record", "-o", "perf.data", "--call-graph", "dwarf", "--pid",
                                   str(running.pid)]) as recorder:
                while recorder.poll() is None and "heavy" not in link.run("script").stdout:
                    time.sleep(0.1)
                recorder.terminate()
        finally:
            running.kill()
    assert recorder.returncode in (0, -signal.SIGTERM)
    assert any("heavy" in stack and "main" in stack for stack in collapse(link("script")))


def test_samply_imports_the_stacks(link, program):
    need("samply")
    link("record", "--call-graph", "dwarf", program, ROUNDS)
    Tool(Path("samply"))("import", "--save-only", "-o", "profile.json", "perf.data")
    addresses = [address for thread in json.loads(Path("profile.json").read_text())["threads"]
                 for address in thread["frameTable"]["address"]]
    for name in ("heavy", "light", "main", "_start"):
        start, size = re.search(rf"(\w+) (\w+) . {name}$", Tool(Path("nm"))("-S", program), re.MULTILINE).groups()
        assert any(0 <= address - int(start, 16) < int(size, 16) for address in addresses)


def test_each_of_perfs_commands_is_there_or_is_named_with_the_nearest_thing(link, perf):
    ours = link("--list-cmds").split()
    for command in set(perf("--list-cmds").split()) - set(ours):
        message = link.fails(command)
        assert f"does not have perf's '{command}' command" in message
        advised = re.findall(r"'sear ([^']+)'", message)
        assert advised
        for line in advised:
            name, *words = line.split()
            offered = link("help", name).partition("that sear lacks")[0]
            assert all(re.search(rf" {word}\b", offered.replace("[no-]", "")) for word in words if word[0] == "-")


def test_each_of_perfs_own_options_works_or_is_refused_by_name(link, perf):
    values = {"--buildid-dir": ["cache"], "--debug": ["verbose"]}
    for option in perf("--list-opts").split():
        done = link.run(option, *values.get(option, []), *([] if option == "--version" else ["version"]))
        assert done.returncode == 0 or f"does not support perf's {option}\n" in done.stderr
