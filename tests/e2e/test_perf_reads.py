"""perf 6.1, perf 6.12 and samply read what sear records."""

import collections
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import PROGRAMS, Tool, build, need

ROUNDS = 30
FOREVER = 10**9
CLOCK = ("-e", "cpu-clock:u")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program") / "two_to_one", "-O1", "-g", PROGRAMS / "two_to_one.c")


@pytest.fixture(params=["perf", "system_perf"])
def any_perf(request):
    return request.getfixturevalue(request.param)


def quietly(tool, *args, **options):
    done = tool.run(*args, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def samples_by_symbol(tool, source="perf.data", **options):
    flat = ("--stdio", "-n", "--no-children", "-g", "none", "--sort", "sym")
    report = quietly(tool, "report", "-i", source, *flat, **options)
    counts = collections.Counter()
    for count, symbol in re.findall(r"% +(\d+) +\[\.\] (\w+)", report):
        counts[symbol] += int(count)
    return counts


def assert_same_profile(theirs, ours):
    assert {symbol for symbol, _ in theirs.most_common(2)} == {"heavy", "light"}
    assert (theirs["heavy"], theirs["light"], theirs.total()) == (ours["heavy"], ours["light"], ours.total())


@pytest.mark.parametrize("flags", ["", "-g", "--call-graph fp", "-g --raw-stacks", "-g -z", "-e task-clock:u"])
def test_perf_finds_the_same_samples(sear, any_perf, program, flags):
    sear("record", "-q", *CLOCK, *flags.split(), "--", program, ROUNDS)
    assert_same_profile(samples_by_symbol(any_perf), samples_by_symbol(sear))


def test_perf_reads_the_pipe_format(sear, any_perf, program):
    Path("perf.data").write_bytes(sear("record", "-q", "-g", *CLOCK, "-o", "-", "--", program, ROUNDS, text=False))
    with subprocess.Popen(["cat", "perf.data"], stdout=subprocess.PIPE) as pipe:
        assert_same_profile(samples_by_symbol(any_perf, "-", stdin=pipe.stdout), samples_by_symbol(sear))


def test_perf_shows_the_callers_that_sear_unwound(sear, any_perf, program):
    sear("record", "-q", "-g", *CLOCK, "--", program, ROUNDS)
    stacks = [stack.split()[1::2] for stack in quietly(any_perf, "script", "-F", "ip,sym", "--no-inline").split("\n\n")]
    assert {stack[1] for stack in stacks if stack[:1] == ["heavy"]} == {"main"}


def test_the_header_describes_the_machine_as_perf_does(sear, perf):
    def described(recorder):
        recorder("record", "-e", "pair{cpu-clock:u,task-clock:u}", "--", "true")
        lines = perf("report", "--header-only", "-I").splitlines()
        wanted = r"# (hostname|os release|arch|nrcpus|cpudesc|cpuid|total memory|sibling|CPU \d|node\d+ cpu|group)"
        pmus = next(line for line in lines if line.startswith("# pmu mappings"))
        # perf lists a core PMU even on a machine that has none.
        return [line for line in lines if re.match(wanted, line)], set(re.findall(r"\S+ = \d+", pmus)) - {"cpu = 4"}

    assert described(sear) == described(perf)


def test_perf_finds_a_deleted_program_by_its_build_id(sear, any_perf):
    program = build("gone", "-O1", "-Wl,--build-id=0x" + "5e" * 20, PROGRAMS / "two_to_one.c")
    sear("record", "-q", *CLOCK, "--", program, ROUNDS)
    program.unlink()
    assert f"{'5e' * 20} {program}" in any_perf("buildid-list")
    assert samples_by_symbol(any_perf)["heavy"] > 0


@pytest.mark.parametrize("flags", ["-g", "-g -z"])
def test_perf_reads_what_a_killed_recorder_left(sear, any_perf, program, flags):
    command = [sear.path, "record", "-q", "-e", "cpu-clock/name=ticks/u", *flags.split(), "--", program, str(FOREVER)]
    with subprocess.Popen(command, start_new_session=True) as recorder:
        try:
            for _ in range(200):
                time.sleep(0.05)
                if "light" in sear.run("report", "--stdio").stdout:
                    break
        finally:
            os.killpg(recorder.pid, signal.SIGKILL)
    script = quietly(any_perf, "script", "--hide-call-graph")
    assert "ticks" in script and "heavy" in script


def test_samply_imports_every_sample(sear, program):
    need("samply")
    sear("record", "-q", "-g", *CLOCK, "--", program, ROUNDS)
    Tool(Path("samply"))("import", "--save-only", "-o", "profile.json", "perf.data")
    threads = json.loads(Path("profile.json").read_text())["threads"]
    assert sum(thread["samples"]["length"] for thread in threads) == sear("script").count("cpu-clock:u:")
