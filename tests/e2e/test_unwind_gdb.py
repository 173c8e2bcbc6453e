"""The unwinder beside gdb's backtrace, at every instruction of a single-stepped program."""

import json
import platform
import shutil
from pathlib import Path

import pytest

from perfdata import Recording
from support import PROGRAMS, Tool, build, need

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86-64")

PID = 7
REGISTER_MASK = 0xff01ff
PC = 8


def step_in_gdb(program):
    need("gdb")
    done = Tool(Path(shutil.which("gdb"))).run("-batch", "-nx", "-x", Path(__file__).with_name("gdb_steps.py"), program)
    if "ptrace: Operation not permitted" in done.stderr:
        pytest.skip("ptrace is not allowed here")
    assert Path("steps.json").exists(), done.stderr
    return json.loads(Path("steps.json").read_text())


def code_ranges(trace):
    for span, _, offset, _, _, path in trace["code"]:
        start, end = (int(address, 16) for address in span.split("-"))
        yield start, end, int(offset, 16), path


def write_recording(trace):
    recording = Recording()
    event = recording.event("steps", "ip tid time callchain regs_user stack_user", sample_regs_user=REGISTER_MASK,
                            sample_stack_user=65528, exclude_callchain_user=1)
    recording.comm(PID, "shapes")
    for start, end, offset, path in code_ranges(trace):
        recording.mmap(PID, start, end - start, path, offset, kind="mmap")
    for time, step in enumerate(trace["steps"], 1):
        recording.sample(event, pid=PID, time=time, ip=step["registers"][PC], regs_user=step["registers"],
                         stack_user=bytes.fromhex(step["stack"]))
    recording.feature("arch", "x86_64")
    recording.write()


def mend_realigned_epilogue(steps, backtraces):
    """gcc's table does not say that a realigned function has restored rbp, so gdb loses callers just before the
    return. They are those that gdb gives at the return itself."""
    last = max(number for number, step in enumerate(steps) if step["function"] == "realigned")
    for number in (last - 2, last - 1):
        backtraces[number][1:] = backtraces[last][1:]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_stack_is_gdbs_backtrace_at_every_instruction(sear, compiler, level):
    trace = step_in_gdb(build("shapes", PROGRAMS / "frame_shapes.c", level, "-DBRIEF", "-Wl,-z,now",
                              compiler=compiler))
    write_recording(trace)
    ranges = list(code_ranges(trace))

    def place(address):
        """As script prints it. An address in no code is kept whole."""
        return next((f"({path}+{address - start + offset:#x})" for start, end, offset, path in ranges
                     if start <= address < end), f"{address:x}")

    text = sear("script", "-F", "ip,dso,dsoff", "--no-inline")
    ours = [[line.split()[-1] for line in stack.strip().splitlines()] for stack in text.strip().split("\n\n")]
    theirs = [list(map(place, step["backtrace"])) for step in trace["steps"]]
    assert len(ours) == len(theirs) > 500
    if compiler == "gcc":
        mend_realigned_epilogue(trace["steps"], theirs)
    assert [pair for pair in zip(ours, theirs) if pair[0] != pair[1]] == []
