"""Frame-pointer chains never skip a caller in silence, and the arm64 build records true stacks in a guest."""

import platform
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import PROGRAMS, build, build_sear_for_arm64, run_in_guest

# Read before a test's own home replaces the real one.

# The C library's start-up code may or may not keep frame pointers.
MAIN = r"(_start|\[truncated\]);.*main"
WHOLE = {
    "framed_leaf": "_start;.*;main;framed_caller;framed_leaf",
    "frameless_leaf": "_start;.*;main;leaf_caller;frameless_leaf",
    "callback": "_start;.*;main;middle_caller;frameless_middle;callback",
}
RECORDED_CHAINS = {
    "framed_leaf": f"{MAIN};framed_caller;framed_leaf",
    "frameless_leaf": f"{MAIN};leaf_caller;frameless_leaf",
    "callback": r"\[truncated\];frameless_middle;callback",
}
PERFS_CHAINS = {**RECORDED_CHAINS, "frameless_leaf": r"\[truncated\];frameless_leaf"}


def build_subject(*flags, compiler="gcc"):
    return build("chains", PROGRAMS / "chain_shapes.c", "-O2", "-fno-omit-frame-pointer", *flags, compiler=compiler)


def assert_stacks(folded, wanted):
    """Only a sample in a prologue or an epilogue may differ, and it must then be marked, or whole and true."""
    matching, total = Counter(), Counter()
    for stack, weight in re.findall(r"^chains;(.*) (\d+)$", folded, re.MULTILINE):
        leaf = stack.split(";")[-1]
        if leaf not in wanted:
            continue
        total[leaf] += int(weight)
        if re.fullmatch(wanted[leaf], stack):
            matching[leaf] += int(weight)
        else:
            assert stack == f"[truncated];{leaf}" or re.fullmatch(WHOLE.get(leaf, ""), stack)
    assert all(matching[leaf] > 0.9 * total[leaf] for leaf in wanted), folded


def test_own_chain_has_the_caller_of_a_leaf_and_ends_at_frameless_code(sear):
    sear("record", "-q", "--call-graph", "fp", build_subject())
    assert_stacks(sear("flame", "--folded", "-i", "perf.data"), RECORDED_CHAINS)


def test_own_chain_has_at_most_the_frames_asked_for(sear):
    sear("record", "-q", "--call-graph", "fp,2", build_subject())
    assert_stacks(sear("flame", "--folded", "-i", "perf.data"),
                  {"framed_leaf": r"\[truncated\];framed_caller;framed_leaf"})


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86")
def test_own_chain_of_a_32_bit_program_is_kept_and_marked(sear):
    Path("chains.c").write_text("""
        void leaf(void) { for (volatile int i = 0; i < 50000000; i++); }
        void middle(void) { leaf(); }
        void _start(void) { middle(); __asm__("mov $1, %eax; xor %ebx, %ebx; int $0x80"); }""")
    program = build("chains", "chains.c", "-m32", "-O0", "-static", "-nostdlib")
    try:
        subprocess.run(program, check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    sear("record", "-q", "--call-graph", "fp", program)
    assert_stacks(sear("flame", "--folded", "-i", "perf.data"), {"leaf": r"\[truncated\];_start;middle;leaf"})


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86-64")
def test_chain_goes_through_assembly_that_keeps_a_frame_pointer(sear, system_perf):
    Path("chains.c").write_text(r"""
        __asm__(".type bare, @function; bare: push %rbp; mov %rsp, %rbp; call leaf; pop %rbp; ret; .size bare, .-bare");
        void bare(void);
        void leaf(void) { for (volatile int i = 0; i < 50000000; i++); }
        int main(void) { bare(); }""")
    system_perf("record", "-q", "-g", "-e", "cpu-clock", "-o", "perf.data", build("chains", "chains.c", "-O0"))
    assert_stacks(sear("flame", "--folded", "-i", "perf.data"), {"leaf": f"{MAIN};bare;leaf"})


def test_flame_ends_perfs_chain_where_it_would_skip_a_caller(sear, system_perf):
    system_perf("record", "-q", "-g", "-e", "cpu-clock", "-o", "perf.data", build_subject())
    assert_stacks(sear("flame", "--folded", "-i", "perf.data"), PERFS_CHAINS)


def test_flame_keeps_a_chain_whose_program_is_gone(sear, system_perf):
    program = build_subject()
    system_perf("record", "-q", "-N", "-g", "-e", "cpu-clock:u", "-o", "perf.data", program)
    program.unlink()
    assert re.search(r"(;\[chains\]){3} \d+$", sear("flame", "--folded", "-i", "perf.data"), re.MULTILINE)


IN_GUEST = """
./sear record -q -e cpu-clock -F 500 -g -o unwound.data ./chains
./sear flame --folded -i unwound.data >unwound.folded
./sear record -q -e cpu-clock -F 500 -a -g -o system.data ./chains
./sear flame --folded -i system.data >system.folded
./sear record -q -e cpu-clock -F 500 --raw-stacks -o raw.data ./chains
perf record -q -e cpu-clock -F 500 -g -o perfs.data ./chains
./sear record -q -N -F 100 --off-cpu -o python.data python3 -S -c \\
    'import time; nap = lambda: time.sleep(.5); nap(); nap(); nap(); nap(); nap(); nap()'
./sear flame --folded -i python.data >python.folded 2>python.messages
"""


def test_arm64_build_records_true_stacks_that_this_machine_reads(sear):
    arm64_sear, sysroot = build_sear_for_arm64(sear)
    shutil.copy(arm64_sear, "sear")
    program = build_subject(f"--sysroot={sysroot}", compiler="aarch64-linux-gnu-gcc")
    run_in_guest("arm64", [], "set -e\n" + IN_GUEST)

    assert_stacks(Path("unwound.folded").read_text(), WHOLE)
    assert_stacks(Path("system.folded").read_text(), RECORDED_CHAINS)
    assert re.search(r";<module> \(<string>:1\);<lambda> .*;schedule;.*\[blocked\] ", Path("python.folded").read_text())
    assert "hidden" not in Path("python.messages").read_text()

    root = Path("root").resolve()
    (root / program.parent.relative_to("/")).mkdir(parents=True)
    shutil.copy(program, root / program.relative_to("/"))
    (root / "usr").symlink_to(f"{sysroot}/usr")
    assert_stacks(sear("flame", "--folded", "-i", "raw.data", "--symfs", root), WHOLE)
    assert_stacks(sear("flame", "--folded", "-i", "perfs.data", "--symfs", root), PERFS_CHAINS)
