"""Names of the kernel and its modules, and that they never come from another build, boot or module."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from perfdata import KERNEL, Recording
from support import build, need, run_in_guest

LINKED, SHIFT, MODULE = 0xffffffff81000000, 0x2400000, 0xffffffffc0010000
KERNEL_ID, MODULE_ID, OTHER_ID = b"k" * 20, b"m" * 20, b"o" * 20
UNKNOWN = "[unknown]"


def record(addresses, text=LINKED, kernel_id=KERNEL_ID, module="/absent/snd-pcm.ko", module_id=MODULE_ID):
    """A text of zero is what a recorder writes that may not see addresses."""
    recording = Recording()
    event = recording.event("cycles")
    recording.mmap(-1, text, text and 0x100000, "[kernel.kallsyms]_text", text, KERNEL, "mmap")
    recording.mmap(-1, MODULE, 0x4000, module, 0, KERNEL, "mmap")
    recording.build_id("[kernel.kallsyms]", kernel_id, KERNEL)
    recording.build_id(module, module_id, KERNEL)
    for time, address in enumerate(addresses, 1):
        recording.sample(event, KERNEL, pid=7, ip=address, time=time)
    recording.write()


def names(sear, *flags):
    return sear("script", "-F", "ip,sym", *flags).split()[1::2]


def write_kallsyms(path=None, module="snd_pcm", start=MODULE):
    """By default, as the build-id cache's copy."""
    path = Path(path or f".debug/.build-id/{KERNEL_ID.hex()[:2]}/{KERNEL_ID.hex()[2:]}/kallsyms")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{LINKED:x} T _text\n{LINKED + 0x100:x} T schedule\n{LINKED + 0x200:x} T _etext\n"
                    f"{start:x} t open_stream\t[{module}]\n{MODULE + 0x40:x} t close_stream\t[{module}]\n")
    return path


def test_saved_list_names_the_kernel_and_its_modules(sear):
    write_kallsyms()
    record([LINKED + 0x110, MODULE + 0x10, MODULE + 0x50, MODULE + 0x2000])
    assert names(sear) == ["schedule", "open_stream", "close_stream", UNKNOWN]


@pytest.mark.parametrize("is_named", [False, True])
def test_list_of_another_boot_is_relocated_and_names_no_module(sear, is_named):
    path = write_kallsyms("list" if is_named else None)
    flags = ["--kallsyms", path] if is_named else []
    record([LINKED + SHIFT + 0x110, MODULE + 0x10], LINKED + SHIFT)
    assert names(sear, *flags) == ["schedule", UNKNOWN]


@pytest.mark.parametrize("listed", [{"module": "ext4"}, {"start": MODULE - 0x1000}])
def test_list_with_another_module_at_the_address_names_nothing_there(sear, listed):
    write_kallsyms(**listed)
    record([LINKED + 0x110, MODULE + 0x50])
    assert names(sear) == ["schedule", UNKNOWN]


def test_lists_of_other_builds_are_not_used(sear):
    write_kallsyms()
    record([LINKED + 0x110], kernel_id=OTHER_ID)
    assert names(sear) == names(sear, "--kallsyms", "/proc/kallsyms") == [UNKNOWN]
    assert "another build id" in sear.run("script", "--kallsyms", "/proc/kallsyms").stderr


def test_hidden_addresses_need_a_list_that_the_user_names(sear):
    path = write_kallsyms()
    record([LINKED + 0x110], text=0)
    assert names(sear) == [UNKNOWN]
    assert names(sear, "--kallsyms", path) == ["schedule"]


def test_vmlinux_gives_inlined_functions_and_lines_unless_it_is_of_another_build(sear):
    Path("k.c").write_text("static inline __attribute__((always_inline)) void relax(void)\n"
                           '{ __asm__ volatile("pause"); }\n'
                           "void _text(void) {}\n"
                           "__attribute__((aligned(256))) void schedule(void) { relax(); }\n")
    build("image", "-O1", "-g", "-static", "-nostdlib", "-fcf-protection=none", "-fno-toplevel-reorder", "k.c",
          f"-Wl,-e,_text,-Ttext={LINKED:#x},--build-id=0x{KERNEL_ID.hex()}")
    record([LINKED + SHIFT + 0x100], LINKED + SHIFT)
    assert ";schedule;relax " in sear("flame", "-i", "perf.data", "--folded", "-k", "image").replace("_[k]", "")
    assert "k.c:2" in sear("script", "-F", "ip,srcline", "-k", "image")
    record([LINKED + SHIFT + 0x100], LINKED + SHIFT, OTHER_ID)
    assert names(sear, "-k", "image") == [UNKNOWN]
    assert "build id differs" in sear.run("script", "-k", "image").stderr


@pytest.mark.parametrize("packer, suffix", [("true", ""), ("xz", ".xz"), ("zstd", ".zst"), ("gzip", ".gz")])
def test_module_is_named_from_its_file_as_the_kernel_lays_it_out(sear, packer, suffix):
    need(packer)
    sections = {".text": "usual", ".init.text": "discarded", ".text.unlikely": "rare"}
    Path("m.s").write_text("".join(f'.section {section},"ax"\n.balign 32\n.type {name},@function\n'
                                   f"{name}: .skip 20\n.size {name},20\n" for section, name in sections.items()))
    build("m.o", "-c", "m.s")
    path = build("snd-pcm.ko", "-r", f"--build-id=0x{MODULE_ID.hex()}", "m.o", compiler="ld")
    subprocess.run([packer, path], check=True, capture_output=True)
    addresses = [MODULE + 4, MODULE + 24, MODULE + 36]
    record(addresses, module=f"{path}{suffix}")
    assert names(sear) == ["usual", UNKNOWN, "rare"]
    assert re.search(r"\[snd_pcm\] +\[k\] rare", sear("report", "--stdio"))
    record(addresses, module=f"{path}{suffix}", module_id=OTHER_ID)
    assert names(sear) == [UNKNOWN] * 3


GUEST_JOB = """
export HOME=$PWD/guest_home
cp /proc/kallsyms kallsyms && cp /boot/9pnet.ko .
modules=/lib/modules/$(uname -r)
rm /lib && /boot/busybox mkdir -p $modules && /boot/busybox ln -s /usr/lib/x86_64-linux-gnu /lib/
echo $PWD/9pnet.ko: > $modules/modules.dep
./sear record -o perf.data -- ls -lR /usr/include/linux > /dev/null
./sear script -F ip,sym,dso > guest.txt
echo 2 > /proc/sys/kernel/kptr_restrict
./sear record -o hidden.data -- ls -lR /usr/include/linux > /dev/null
"""


def test_recording_of_a_kernel_with_modules_is_read_on_another_machine(sear):
    shutil.copy(sear.path, "sear")
    run_in_guest("x86_64", ["--cpus", "1"], "set -e\n" + GUEST_JOB)

    def kernel_rows(text):
        return [line.split()[1:] for line in text.splitlines() if line.split()[0].startswith("ffff")]

    in_guest = kernel_rows(Path("guest.txt").read_text())
    assert any(name.startswith("p9") and "9pnet" in place for name, place in in_guest)
    assert kernel_rows(sear("script", "-F", "ip,sym,dso", "--kallsyms", "kallsyms")) == in_guest
    only_from_file = [[name if "9pnet.ko" in place else UNKNOWN, place] for name, place in in_guest]
    assert kernel_rows(sear("script", "-F", "ip,sym,dso")) == only_from_file
    hidden = ["script", "-i", "hidden.data", "-F", "ip,sym"]
    assert all(row == [UNKNOWN] for row in kernel_rows(sear(*hidden)))
    assert any(row != [UNKNOWN] for row in kernel_rows(sear(*hidden, "--kallsyms", "kallsyms")))
