"""`sear buildid-list`, against perf and against how each input was built."""

import os
from pathlib import Path

import pytest

from perfdata import KERNEL, Recording
from support import build

KERNEL_START = 0xffffffff81000000
MODULE_START = 0xffffffffc0000000
MODULE = "/no/modules/snd-pcm.ko"


def recorded(with_table=True, in_mappings=False):
    """Samples hit /no/hot, /no/nameless and a kernel module. /no/caller is only in a call chain."""
    recording = Recording()
    event = recording.event("cycles", "ip tid time period callchain")
    recording.mmap(-1, KERNEL_START, 0x1000, "[kernel.kallsyms]_text", KERNEL_START, misc=KERNEL, kind="mmap")
    recording.mmap(-1, MODULE_START, 0x1000, MODULE, misc=KERNEL, kind="mmap")
    ids = {"/no/hot": b"h" * 20, "/no/cold": b"c" * 8, "/no/caller": b"r" * 16, "/no/nameless": None}
    for number, (path, value) in enumerate(ids.items(), 1):
        recording.mmap(7, number << 12, 0x1000, path, time=1, build_id=value if in_mappings else None)
        if value and with_table:
            recording.build_id(path, value)
    if with_table:
        recording.build_id("[kernel.kallsyms]", b"k" * 20, misc=KERNEL)
        recording.build_id(MODULE, b"m" * 20, misc=KERNEL)
    recording.sample(event, pid=7, ip=0x1100, time=2, callchain=[0x1100, 0x3100])
    recording.sample(event, pid=7, ip=0x4100, time=3)
    recording.sample(event, pid=7, ip=0x9100, time=4)
    recording.sample(event, pid=7, ip=MODULE_START + 8, time=5, misc=KERNEL)
    return recording


def program(*flags):
    Path("main.c").write_text("int main(void) { return 0; }\n")
    return build("program", "main.c", *flags)


@pytest.mark.parametrize("flags", [[], ["-H"], ["-v"], ["-f"]], ids=" ".join)
@pytest.mark.parametrize("options", [{}, dict(with_table=False), dict(with_table=False, in_mappings=True)], ids=str)
def test_recording_is_listed_as_perf_lists_it(sear, perf, options, flags):
    recorded(**options).write("some.data")
    assert sear("buildid-list", *flags, "-i", "some.data") == perf("buildid-list", *flags, "-i", "some.data")


def test_pipe_lists_the_files_that_were_hit(sear):
    listed = sear("buildid-list", input=recorded(with_table=False, in_mappings=True).pipe_bytes(), text=False)
    assert listed.decode().splitlines() == ["68" * 20 + " /no/hot", " " * 41 + MODULE, " " * 41 + "/no/nameless"]


def test_verbose_tells_of_each_entry_as_perf_does(sear, perf):
    recorded().write()
    told = [line for line in perf.run("buildid-list", "-v").stderr.splitlines() if "event received" in line]
    assert told and sear.run("buildid-list", "-v").stderr.splitlines() == ["sear: " + line for line in told]


def test_elf_file_gives_the_id_that_it_was_linked_with(sear, perf):
    path = program("-Wl,--build-id=0x" + "0123456789" * 4)
    assert sear("buildid-list", "-i", path) == perf("buildid-list", "-i", path) == "0123456789" * 4 + "\n"


def test_elf_file_without_an_id_is_an_error(sear):
    assert "has no build id" in sear.fails("buildid-list", "-i", program("-Wl,--build-id=none"))


@pytest.mark.parametrize("flags", [["-k"], ["-m"], ["-k", "-m"]], ids=" ".join)
def test_running_kernel_is_listed_as_perf_lists_it(sear, perf, flags):
    if not os.access("/sys/kernel/notes", os.R_OK) or (flags == ["-m"] and os.geteuid()):
        pytest.skip("the kernel hides this from the user")

    def without_ends(listing):
        """Those of modules, which sear keeps from overlapping."""
        kernel, *modules = listing.splitlines()
        return [kernel] + [line.split()[:2] + line.split()[3:] for line in modules]

    assert without_ends(sear("buildid-list", *flags)) == without_ends(perf("buildid-list", *flags))


def test_file_of_another_user_needs_force(sear):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(recorded().write(), 4711, 4711)
    for command, printed in (("buildid-list", "/no/hot"), ("evlist", "cycles")):
        assert "-f" in sear.fails(command)
        assert printed in sear(command, "-f")


def test_paths_neither_forge_lines_nor_drive_a_terminal(sear):
    recording = Recording()
    recording.event("cycles")
    recording.build_id("/a\nb\x1b[2J", b"\x11" * 20)
    recording.write()
    done = sear.run("buildid-list", "-v")
    assert done.stdout == "11" * 20 + " /a?b?[2J\n"
    assert done.stderr.count("\n") == 1 and "\x1b" not in done.stderr


def test_text_file_is_refused_by_name(sear):
    Path("notes.txt").write_text("neither a recording nor a program\n")
    assert "notes.txt" in sear.fails("buildid-list", "-i", "notes.txt")
