"""perf's build-id cache, shared with perf in both directions, and archives of it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT, build, need

SOURCE = '''#include "burn.h"
FRAME void %s(void) { BURN(60); }
int main(void) { %s(); return 0; }
'''


def program(function="hot_function", *flags):
    Path("prog.c").write_text(SOURCE % (function, function))
    Path("prog").unlink(missing_ok=True)
    return build("prog", "-O1", "-g", f"-I{ROOT}/tests/truth", "-Wl,--build-id", *flags, "prog.c")


def build_id(path):
    return re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", path], text=True))[1]


def listed(tool):
    return sorted(tool("buildid-cache", "--list").splitlines())


def record(tool, path, *flags):
    tool("record", "-q", "-e", "cpu-clock", "-o", "p.data", *flags, "--", path)


def report(tool):
    return tool("report", "--stdio", "-i", "p.data", "--no-children", "-g", "none")


@pytest.mark.parametrize("writer", ["sear", "perf"])
def test_each_tool_lists_and_removes_what_the_other_added(sear, perf, writer):
    writer, other = (sear, perf) if writer == "sear" else (perf, sear)
    path = program()
    writer("buildid-cache", "--add", "prog,/bin/sh")
    assert f"{build_id(path)} {path}" in listed(other)
    assert listed(sear) == listed(perf)
    other("buildid-cache", "--remove", "prog")
    assert listed(writer) == [f"{build_id('/bin/sh')} {Path('/bin/sh').resolve()}"]


@pytest.mark.parametrize("recorder", ["sear", "perf"])
def test_each_tool_names_a_rebuilt_program_from_the_others_cache(sear, perf, recorder):
    recorder, reader = (sear, perf) if recorder == "sear" else (perf, sear)
    record(recorder, program())
    program("successor")
    assert "hot_function" in report(reader)


def test_purge_removes_every_version_even_of_a_deleted_file(sear):
    for function in ("first", "second"):
        sear("buildid-cache", "-a", program(function))
    sear("buildid-cache", "-a", "/bin/sh")
    assert len(listed(sear)) == 3
    Path("prog").unlink()
    sear("buildid-cache", "--purge", "prog")
    assert len(listed(sear)) == 1
    sear("buildid-cache", "--purge-all")
    assert not listed(sear)
    assert not list(Path(".debug").rglob("elf"))


def test_update_replaces_a_stripped_copy_and_add_keeps_it(sear):
    path = program()
    subprocess.run(["strip", "-o", "stripped", path], check=True)
    identity = build_id(path)
    member = Path(".debug/.build-id", identity[:2], identity[2:], "elf")
    sear("buildid-cache", "-a", "stripped,prog")
    assert member.read_bytes() == Path("stripped").read_bytes()
    sear("buildid-cache", "-u", "prog")
    assert member.read_bytes() == path.read_bytes()


def test_missing_lists_what_perf_lists(sear, perf):
    path = program()
    record(perf, path, "-N")
    line = f"{build_id(path)} {path}"
    assert line in sear("buildid-cache", "-M", "p.data").splitlines()
    assert set(sear("buildid-cache", "-M", "p.data").splitlines()) == set(
        perf("buildid-cache", "-M", "p.data").splitlines())
    sear("buildid-cache", "-a", path)
    assert line not in sear("buildid-cache", "-M", "p.data")


def test_a_file_that_cannot_be_added_fails_and_the_others_are_added(sear):
    program("anonymous", "-Wl,--build-id=none")
    message = sear.fails("buildid-cache", "-a", "absent,prog,/bin/sh")
    assert "'absent'" in message and "'prog' has no build id" in message
    assert len(listed(sear)) == 1


@pytest.mark.parametrize("target", ["../../../victim/abcd", "../../detour/abcd"])
def test_a_link_out_of_the_cache_deletes_nothing(sear, target):
    Path("victim/abcd").mkdir(parents=True)
    Path("victim/abcd/elf").touch()
    Path(".debug/.build-id/ab").mkdir(parents=True)
    Path(".debug/detour").symlink_to("../victim")
    Path(".debug/.build-id/ab/cd").symlink_to(target)
    sear("buildid-cache", "--purge-all")
    assert Path("victim/abcd/elf").exists()


@pytest.mark.parametrize("reader", ["sear", "perf"])
def test_an_archive_names_a_recording_where_neither_binary_nor_debug_file_exists(sear, reader, request):
    need("bzip2", "tar")
    path = program()
    subprocess.run("objcopy --only-keep-debug prog prog.debug && strip prog && "
                   "objcopy --add-gnu-debuglink=prog.debug prog", shell=True, check=True)
    record(sear, path, "-g", "-N")
    assert "p.data.tar.bz2" in sear("archive", "p.data")
    for name in (".debug", ".cache"):
        shutil.rmtree(name, ignore_errors=True)
    path.unlink()
    Path("prog.debug").unlink()
    reader = request.getfixturevalue(reader)
    assert "hot_function" not in report(reader)
    Path(".debug").mkdir(exist_ok=True)
    subprocess.run(["tar", "xf", "p.data.tar.bz2", "-C", ".debug"], check=True)
    assert "hot_function" in report(reader)


def test_an_archive_says_which_file_it_lacks(sear):
    need("bzip2", "tar")
    path = program()
    record(sear, path, "-g", "-N")
    path.unlink()
    assert f"lacks {path}" in sear.run("archive", "p.data").stderr


def test_an_archive_is_made_again_when_tar_saw_a_file_change(sear, monkeypatch):
    need("bzip2", "tar")
    record(sear, program())
    real_tar = shutil.which("tar")
    Path("bin").mkdir()
    Path("bin/tar").write_text(f'#!/bin/sh\n[ -e tried ] && exec {real_tar} "$@"\n: >tried; echo partial; exit 1\n')
    Path("bin/tar").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=":")
    sear("archive", "p.data")
    assert Path("tried").exists()
    assert "/prog/" in subprocess.check_output([real_tar, "tf", "p.data.tar.bz2"], text=True)


def test_the_cached_copy_wins_over_a_rebuild_that_kept_the_build_id(sear):
    record(sear, program("hot_function", "-Wl,--build-id=0x" + "ab" * 20))
    program("successor", "-Wl,--build-id=0x" + "ab" * 20)
    assert "hot_function" in report(sear)


def test_inject_does_not_make_an_overwritten_binary_acceptable(sear, perf):
    path = program("hot_function", "-Wl,--build-id=none")
    record(perf, path)
    path.write_bytes(path.read_bytes().replace(b"hot_function", b"its_follower"))
    sear("inject", "-i", "p.data", "-o", "copy.data")
    assert "its_follower" not in sear("report", "--stdio", "-i", "copy.data")


@pytest.mark.parametrize("flag", ["--kallsyms", "--vmlinux"])
def test_a_source_of_names_that_does_not_exist_is_an_error(sear, flag):
    record(sear, "true")
    assert "'absent'" in sear.fails("report", "-i", "p.data", flag, "absent")
