"""How the waiting time of a recording is shown."""

import re
from pathlib import Path

import pytest
from marks import KERNEL, MarkedRecording, build_program, folded
from terminal import Terminal

MS = 1000000
RUNNING = {"app;main;compute": 300 * MS}
WAITING = {"app;main;rest;[blocked]": 500 * MS, "app;main;compute;[runnable]": 100 * MS,
           "app;[stack unknown];[blocked]": 60 * MS, "app;main;[kernel, not sampled]": 40 * MS}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("waiting") / "app", ["main", "compute", "rest"])


def record(program, first="cpu-clock", hides_kernel=False):
    recording = MarkedRecording(program, first, "offcpu-time")
    if hides_kernel:
        recording.mmap(-1, 0, 0, "[kernel.kallsyms]_text", misc=KERNEL, kind="mmap")
    for event, stacks in enumerate([RUNNING, WAITING]):
        for stack, period in stacks.items():
            recording.add(stack.split(";")[1:], period, event)
    recording.write()


@pytest.mark.parametrize("clock", ["cpu-clock", "task-clock:u"])
def test_flame_draws_the_wall_clock_and_says_so(sear, program, clock):
    record(program, clock)
    assert folded(sear) == RUNNING | WAITING
    assert "wall-clock time" in sear.run("flame", "--folded").stderr
    assert "Width is time: 1.00 s of wall-clock time in 5 samples" in sear("flame", "-o", "-")


def test_waits_keep_their_names_where_the_address_of_the_kernel_is_hidden(sear, program):
    record(program, hides_kernel=True)
    assert folded(sear) == RUNNING | WAITING


def test_either_event_can_be_chosen(sear, program):
    record(program)
    assert folded(sear, "-e", "cpu-clock") == RUNNING
    assert folded(sear, "-e", "offcpu-time") == WAITING
    assert "Width is time: 700.00 ms of offcpu-time" in sear("flame", "-e", "offcpu-time", "-o", "-")


def test_a_count_is_never_added_to_time(sear, program):
    record(program, "page-faults")
    assert folded(sear) == RUNNING


def test_script_text_gives_the_wall_clock_too(sear, program):
    record(program)
    Path("script.txt").write_text(sear("script"))
    assert folded(sear, "-i", "script.txt") == RUNNING | WAITING


@pytest.mark.parametrize("command", [["flame", "--folded"], ["script"], None])
def test_each_state_has_its_colour_also_from_text(sear, program, command):
    record(program)
    if command:
        Path("stacks.txt").write_text(sear(*command))
    picture = sear("flame", "-i", "stacks.txt" if command else "perf.data", "-o", "-")
    assert {name: kind for kind, name in re.findall(r'<rect class="(\w+) [^>]*><title>(\[.*?\])', picture)} == {
        "[blocked]": "blocked", "[runnable]": "runnable", "[stack unknown]": "truncated",
        "[kernel, not sampled]": "kernel"}


def test_perfs_own_waiting_time_is_blocked(sear, program):
    recording = MarkedRecording(program, "cpu-clock", "offcpu-time", with_marks=False)
    recording.add(["main", "compute"], 3).add(["main", "rest"], 5, event=1).write()
    stacks = folded(sear)
    assert [weight for stack, weight in stacks.items() if stack.endswith("rest;[blocked]")] == [5]
    assert sum(stacks.values()) == 8


def test_report_lists_both_events_as_perf_does(sear, perf, program):
    record(program)
    flags = ["report", "--stdio", "--no-children", "-g", "none", "-s", "sym"]

    def content(tool):
        return [line.split() for line in tool(*flags).splitlines() if re.match(r" +\d|# Samples|# Event count", line)]
    assert content(sear) == content(perf)
    assert ["80.00%", "[k]", "[blocked]"] in content(sear)


def test_terminal_switches_between_the_wall_clock_and_one_event(sear, program):
    record(program)
    with Terminal(sear.path, "report", width=120) as screen:
        screen.wait_for("Symbol")
        screen.press("f")
        screen.wait_for("5 samples of wall-clock time")
        assert "[blocked]" in screen.text() and "[runnable]" in screen.text()
        screen.press("w")
        screen.wait_for("1 samples of cpu-clock")
        assert "[blocked]" not in screen.text()
