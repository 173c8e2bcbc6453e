"""Every CPython that is installed: sear reads from it the stacks that it reports itself."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, build, need

TOOLS = Path(os.environ.get("SEAR_TOOLS_CACHE", "/var/tmp/sear-tools"))
PYTHON_FRAME = re.compile(r".* \(.*:\d+\)")


def installed():
    """The minor version of each interpreter from 3.8 on, by its path."""
    folders = [*map(Path, os.get_exec_path()), *TOOLS.glob("python-*/bin"), *Path.home().glob(".pyenv/versions/*/bin")]
    found = {}
    for path in (path.resolve() for folder in folders for path in folder.glob("python3.*")):
        named = re.fullmatch(r"python3\.(\d+)[td]*", path.name)
        if named and int(named[1]) >= 8 and path.is_file():
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    found[path] = int(named[1])
    return found


def over(versions):
    paths = [path for path, minor in sorted(installed().items()) if minor in versions]
    return pytest.mark.parametrize("python", paths, ids=str)


def record(sear, python, *args):
    """The program's output, and the Python frames of each stack."""
    output = sear("record", "-N", "-e", "cpu-clock", "-F", 2000, "-g", "--", python, "-S", *args)
    lines = sear("flame", "-i", "perf.data", "--folded", encoding="utf-8").splitlines()
    return output, {tuple(filter(PYTHON_FRAME.fullmatch, line.rpartition(" ")[0].split(";"))) for line in lines}


def names_of(stack):
    return tuple(frame.partition(" ")[0] for frame in stack)


def callers_of(function, stacks):
    return {stack[:names_of(stack).index(function)] for stack in stacks if function in names_of(stack)}


@over(range(8, 13))
def test_table_has_the_offsets_of_the_headers(python):
    include = python.parents[1] / "include" / python.name
    if not (include / "internal/pycore_pystate.h").exists():
        pytest.skip(f"{python} has no internal headers")
    sources = [ROOT / "src/runtime/python_layout.c", "-ffunction-sections", "-Wl,--gc-sections",
               *(ROOT / f"src/base/{name}.c" for name in ("error", "alloc", "host"))]
    program = build("layout", "-w", "-D_GNU_SOURCE", f"-I{include}", f"-I{include}/internal", f"-I{ROOT}/src",
                    PROGRAMS / "python_layout.c", *sources)
    rows = [line.split() for line in subprocess.check_output([program], text=True).splitlines()]
    assert len(rows) > 20
    assert {name: ours for name, _, ours in rows} == {name: theirs for name, theirs, _ in rows}


@over(range(8, 100))
def test_stacks_are_those_that_the_interpreter_reports(sear, python):
    output, stacks = record(sear, python, PROGRAMS / "python_shapes.py")
    reported = {tuple(json.loads(line)) for line in output.splitlines()}
    assert len(reported) >= 15
    assert {callers[:-1] for callers in callers_of("work", stacks)} == reported
    assert {names_of(callers) for callers in callers_of("apart", stacks)} == {
        ("<module>", "second_interpreter", "<module>")}


SORTING = "def key(n):\n for _ in range(10**4): pass\n return n\nsorted(range(200), key=key)"


def stacks_of_key(sear, python, *flags):
    sear("record", "-N", "-e", "cpu-clock", "-F", 2000, "-g", "--", python, "-S", *flags, "-c", SORTING)
    stacks = {line.partition(";key (")[0] for line in sear("flame", "-i", "perf.data", "--folded").splitlines()
              if ";key (" in line}
    assert stacks
    return stacks


@over(range(8, 100))
def test_no_dispatch_shows_between_python_frames_even_if_inlined(sear, python):
    for stack in stacks_of_key(sear, python):
        assert not re.search(r"(?i)vectorcall|fastcall|CallOneArg|PyEval_|PyRun|pymain", stack)


@over(range(12, 100))
def test_perf_trampolines_neither_end_a_stack_nor_show_in_it(sear, python):
    if subprocess.run([python, "-c", "import sys; sys.activate_stack_trampoline('perf')"], check=False).returncode:
        pytest.skip(f"{python} has no trampolines")
    for stack in stacks_of_key(sear, python, "-X", "perf"):
        assert re.search(r";_start;.*;<module> \(<string>:4\)", stack)
        assert not re.search(r"py::|\[truncated\]", stack)


@over([9])
def test_stripped_and_renamed_interpreter_without_a_version_symbol_is_read(sear, python, monkeypatch):
    need("strip")
    subprocess.run(["strip", "-o", "server", python], check=True)
    monkeypatch.setenv("PYTHONHOME", str(python.parents[1]))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(python.parents[1] / "lib"))
    _, stacks = record(sear, "./server", "-c", "def work():\n for _ in range(10**6): pass\nwork()")
    assert callers_of("work", stacks) == {("<module> (<string>:3)",)}
