"""What holds for every view: the same bytes from any number of threads, and from a file or a pipe."""

import os
import subprocess
from pathlib import Path

import pytest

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
