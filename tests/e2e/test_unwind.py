"""The unwinder at every instruction of programs built in many ways. tests/unwind/stepping_test.c does the stepping."""

import os
import platform

import pytest

from support import PROGRAMS, Tool, build, need

SHAPES = PROGRAMS / "frame_shapes.c"
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86-64")


@pytest.fixture
def step(sear):
    stepper = sear.path.parent / "tests/unwind_stepping_test"
    if not stepper.exists():
        pytest.skip("the unit tests are not built")

    def run(program, **settings):
        output = Tool(stepper)(env={**os.environ, "STEPPED_PROGRAM": str(program), **settings})
        if "SKIPPED" in output:
            pytest.skip("ptrace is not allowed here")
        return output

    return run


@on_x86_64
@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O0"),
        ("gcc", "-O2"),
        ("gcc", "-O2 -fno-omit-frame-pointer -fcf-protection"),
        ("gcc", "-O2 -static"),
        ("gcc", f"-O2 -g {NO_TABLES}"),
        ("clang", "-O0"),
        ("clang", "-O2"),
        ("clang", f"-O2 {NO_TABLES}"),
        ("clang", "-O2 -fuse-ld=lld -Wl,-z,now"),
        ("clang", f"-O2 -g -gdwarf-5 {NO_TABLES}"),
    ],
)
def test_x86_64_stack_is_whole_and_true_at_every_instruction(step, compiler, flags):
    if "lld" in flags:
        need("ld.lld")
    assert " 0 wrong, 0 truncated" in step(build("shapes", SHAPES, *flags.split(), compiler=compiler))


@on_x86_64
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_realigned_stack_without_tables_is_true_or_marked(step, level):
    assert " 0 wrong" in step(build("shapes", SHAPES, level, *NO_TABLES.split()), STEPPED_MAY_TRUNCATE="1")


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2",
        "-O2 -fomit-frame-pointer",
        "-O2 -mbranch-protection=pac-ret+leaf",
        f"-O2 -g {NO_TABLES}",
        f"-O2 {NO_TABLES}",
    ],
)
def test_arm64_stack_is_whole_and_true_at_every_instruction(step, flags):
    need("qemu-aarch64")
    options = ["-DBARE", "-static", "-nostdlib", *flags.split()]
    program = build("shapes", SHAPES, *options, compiler="aarch64-linux-gnu-gcc")
    assert " 0 wrong, 0 truncated" in step(program, STEPPED_EMULATOR="qemu-aarch64")
