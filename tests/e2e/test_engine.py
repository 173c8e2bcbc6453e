"""What holds for every view: the same bytes from any number of threads, and from a file or a pipe."""

import os
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from perfdata import Recording
from support import ROOT, build

VIEWS = [["script", "--show-mmap-events"], ["report", "--stdio"], ["flame", "--folded"]]


@pytest.fixture(scope="module")
def busy(sear, tmp_path_factory):
    """A recording in pipe format of several processes at once, large enough for many jobs and rounds."""
    folder = tmp_path_factory.mktemp("busy")
    example = ROOT / "examples/fibonacci"
    program = build(folder / "fibonacci", "-g", example / "main.cpp", example / "fibonacci.cpp", compiler="g++")
    line = f"for i in 1 2 3 4; do {program} 36 >/dev/null & done; wait"
    data = sear("record", "-q", "-F", 20000, "--call-graph", "fp", "-o", "-", "--", "sh", "-c", line, text=False,
                env={**os.environ, "HOME": str(folder)})
    (folder / "busy.data").write_bytes(data)
    return folder / "busy.data"


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: view[0])
def test_output_depends_neither_on_threads_nor_on_the_way_in(sear, busy, view):
    alone = sear(*view, "-i", busy, text=False, env={**os.environ, "SEAR_THREADS": "1"})
    assert b"fibonacci" in alone
    many = {**os.environ, "SEAR_THREADS": "7"}
    assert sear(*view, "-i", busy, text=False, env=many) == alone
    assert sear(*view, "-i", "-", text=False, env=many, input=busy.read_bytes()) == alone


CONTEXT_USER, READ_ONLY = 2**64 - 512, 1


def add_sample(recording, event, pid, time, chain, period=1):
    recording.sample(event, ip=chain[0], pid=pid, tid=pid, time=time, period=period, callchain=[CONTEXT_USER, *chain])


def test_many_distinct_stacks_are_summed_alike_on_any_number_of_threads(sear):
    """Enough of them for each stage after the reading to be shared out."""
    recording, draw, own, with_children = Recording(), random.Random(1), Counter(), Counter()
    event = recording.event("cycles", "ip tid time period callchain")
    recording.comm(1, "app")
    stacks = [[0x1000 + draw.randrange(spread) for spread in (12000, 3000, 20, 2)] for _ in range(15000)]
    for time in range(1, 30000):
        chain, period = draw.choice(stacks), draw.randrange(1, 4)
        add_sample(recording, event, 1, time, chain, period)
        own[chain[0]] += period
        with_children.update(dict.fromkeys(chain, period))
    Path("wide.data").write_bytes(recording.pipe_bytes())
    alone, many = (sear("report", "--stdio", "-i", "wide.data", "--children", "--show-total-period",
                        env={**os.environ, "SEAR_THREADS": threads}) for threads in ("1", "5"))
    assert many == alone
    rows = re.findall(r"^ +([\d.]+)% +[\d.]+% +(\d+) +app .* (0x[0-9a-f]+) *$", many, re.MULTILINE)
    assert {int(address, 16): (share, int(period)) for share, period, address in rows} == {
        address: (f"{100 * weight / own.total():.2f}", own[address]) for address, weight in with_children.items()}


def test_an_address_belongs_to_what_is_mapped_there_in_its_process_at_its_time(sear):
    """The processes have the same code, and so share caches, but not the same data."""
    recording = Recording()
    event = recording.event("cycles", "ip tid time period callchain")
    for pid in (1, 2):
        recording.comm(pid, "app", time=1)
        recording.mmap(pid, 0x1000, 0x1000, "/absent/code", time=2)
    recording.mmap(1, 0x5000, 0x1000, "/absent/table", prot=READ_ONLY, time=3)
    for time, pid in ((4, 1), (5, 2)):
        add_sample(recording, event, pid, time, [0x1100], period=1)
        add_sample(recording, event, pid, time, [0x5100], period=10 * pid)
    recording.mmap(1, 0x1000, 0x1000, "/absent/cover", prot=READ_ONLY, time=6)
    add_sample(recording, event, 1, 7, [0x1100], period=100)
    add_sample(recording, event, 2, 8, [0x1100], period=1)
    Path("two.data").write_bytes(recording.pipe_bytes())
    text = sear("report", "--stdio", "-i", "two.data", "--no-children", "-g", "none", "-F", "period,dso", "-s", "dso")
    assert dict(re.findall(r"^ +(\d+) +(\S+) *$", text, re.MULTILINE)) == {
        "3": "code", "10": "table", "20": "[unknown]", "100": "cover"}


def test_processes_of_one_program_keep_their_own_addresses_and_offsets(sear):
    recording = Recording()
    event = recording.event("cycles", "ip tid time period callchain")
    for pid, start, offset, path in ((1, 0x1000, 0, "/absent/code"), (2, 0x5000, 0, "/absent/code"),
                                     (3, 0x1000, 0x2000, "/absent/code"), (4, 0x1000, 0, "/absent/other")):
        recording.comm(pid, "app", time=pid)
        recording.mmap(pid, start, 0x1000, path, offset, time=pid)
        add_sample(recording, event, pid, 10 + pid, [start + 0x100], period=1)
    Path("four.data").write_bytes(recording.pipe_bytes())
    assert sear("script", "-i", "four.data", "-G", "-F", "ip,dsoff").split() == [
        "1100", "(/absent/code+0x100)", "5100", "(/absent/code+0x100)",
        "1100", "(/absent/code+0x2100)", "1100", "(/absent/other+0x100)"]


def test_script_prints_samples_in_time_order(sear, busy):
    times = [float(time.rstrip(":")) for time in sear("script", "-i", busy, "-F", "time").split()]
    assert len(times) > 2000
    assert times == sorted(times)


def test_the_example_lies_under_main_as_a_program_and_as_a_library(sear):
    example = ROOT / "examples/fibonacci"
    subprocess.run(["make", "-s", "-C", example, f"OUT={Path.cwd()}"], check=True)
    stacks = [line.rpartition(" ") for line in sear("flame", "--folded", "--", example / "run").splitlines()]
    total = sum(int(weight) for _, _, weight in stacks)
    assert sum(int(weight) for stack, _, weight in stacks if ";main;" in stack) >= 0.98 * total
    for program in ("fibonacci", "fibonacci-lib"):
        assert sum(int(weight) for stack, _, weight in stacks if stack.startswith(f"{program};")) > 0.2 * total
