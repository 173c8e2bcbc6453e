"""The file that ran is the one that gives the names, or none does."""

import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from named_work import build_id_of, build_work, report, split_debug_file, work_names
from perfdata import Recording
from support import Tool, need

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


class User(Tool):
    """sear, and other commands, run by one user."""

    def __init__(self, path, identity):
        super().__init__(path)
        self.identity = identity

    def run(self, *args, **options):
        return super().run(*args, **self.identity, **options)

    def shell(self, script):
        subprocess.run(script, shell=True, check=True, **self.identity)

    def record(self, script, *options):
        return self("record", "-qo", "perf.data", "-e", "cpu-clock:u", *options, "--", "sh", "-c", script)

    def need_namespaces(self, script="true"):
        need("unshare")
        if subprocess.run(["unshare", "-Urmpf", "sh", "-c", script], check=False, **self.identity).returncode:
            pytest.skip(f"this user cannot run '{script}' in new namespaces")

    @contextmanager
    def running(self, *scripts):
        """Yields the pids of the scripts, once each has printed a line."""
        processes = [subprocess.Popen(script, shell=True, stdout=subprocess.PIPE, **self.identity)
                     for script in scripts]
        try:
            assert all(process.stdout.readline() for process in processes)
            yield ",".join(str(process.pid) for process in processes)
        finally:
            for process in processes:
                process.kill()
                process.communicate()


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    for name in ("old", "new"):
        for kind in ("sha1", "none"):
            build_work(folder / f"{name}-{kind}", name, f"-Wl,--build-id={kind}")
            build_work(folder / f"{name}-{kind}.so", name, f"-Wl,--build-id={kind}", "-shared", "-fPIC")
    return folder


@pytest.fixture(params=["sha1", "none"], ids=["build_id", "no_build_id"])
def id_kind(request):
    return request.param


@pytest.fixture(params=[{}, NOBODY], ids=["self", "nobody"])
def user(request, sear, builds, id_kind, monkeypatch):
    """Works in a home with the builds old, new, old.so and new.so, and `prog`, a copy of old."""
    if request.param and os.geteuid() != 0:
        pytest.skip("every other test already runs without privilege")
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        monkeypatch.setenv("HOME", folder)
        for path in builds.glob(f"*-{id_kind}*"):
            shutil.copy(path, path.name.replace(f"-{id_kind}", ""))
        shutil.copy("old", "prog")
        if request.param:
            subprocess.run(["chown", "-R", "65534:65534", folder], check=True)
        yield User(Path(shutil.copy(sear.path, folder)) if request.param else sear.path, request.param)


CHANGES = {"replaced": "rm prog && cp new prog", "overwritten": "cp new prog", "emptied": ": > prog"}


def test_changed_binary_is_named_from_the_cache(user):
    user.record("./prog 20")
    for change in ("cp new prog", ": > prog", "rm prog"):
        user.shell(change)
        assert report(user) == ({"old"}, "")
    user("buildid-cache", "--purge-all")
    assert not report(user)[0]


def test_archive_carries_the_binary_elsewhere(user):
    user.record("./prog 20")
    user("archive")
    user.shell("rm -r prog .debug && mkdir .debug && tar xf perf.data.tar.* -C .debug")
    assert report(user) == ({"old"}, "")


@pytest.mark.parametrize("change", CHANGES)
def test_changed_binary_is_refused_once_without_the_cache(user, change):
    user.record("./prog 10; ./prog 10", "-N")
    user.shell(CHANGES[change])
    names, warnings = report(user)
    assert not names
    assert warnings.count(f"not using '{Path.cwd()}/prog': ") == 1


@pytest.mark.parametrize("id_kind", ["none"])
def test_binary_overwritten_after_perf_recorded_it_is_refused(user, system_perf):
    User(system_perf.path, user.identity).record("./prog 20")
    assert report(user) == ({"old"}, "")
    user.shell("sleep 0.02; cp new prog")
    names, warnings = report(user)
    assert not names and "written to after the recording" in warnings


@pytest.mark.parametrize("change", ["replaced", "overwritten"])
def test_binary_changed_between_two_runs_keeps_both_names(user, change):
    user.record(f"./prog 400; {CHANGES[change]}; ./prog 20", "-g")
    assert report(user) == ({"old", "new"}, "")


def test_short_lived_binary_never_gets_its_successors_names(user):
    user.record("./prog 2; cp new prog; ./old 10")
    assert report(user)[0] == {"old"}


def unwatched(script):
    """The recorder meets what the script did only afterwards."""
    return f"kill -STOP $PPID; {script}; kill -CONT $PPID"


LATE_LOOKS = {
    "overwritten": unwatched("./prog 5; cp new prog; sleep 0.05"),
    "with its old time": unwatched("./prog 5; cp -p new prog"),
    "half written": unwatched("./prog 5; : > prog") + "; sleep 0.05; cp new prog",
    "in the tick that made it": unwatched("cp old prog; ./prog 1; cp new prog"),
    "library": unwatched("./old 3 dlopen ./old.so; cp new.so old.so"),
    "known before": "cp new prog; ./prog 0; sleep 0.05; " + unwatched("cp old prog; ./prog 5; rm prog"),
}


@pytest.mark.parametrize("id_kind, user", [("none", {})], indirect=["user"], ids=["no_build_id"])
@pytest.mark.parametrize("case", LATE_LOOKS)
def test_a_late_look_at_a_file_gives_no_names_of_another(user, case):
    user.record(LATE_LOOKS[case] + "; ./old 5")
    assert report(user)[0] == {"old"}


@pytest.mark.parametrize("id_kind, user", [("none", {})], indirect=["user"], ids=["no_build_id"])
@pytest.mark.parametrize("script", ["cp new prog; ./prog 50", "cp new.so old.so; ./prog 50 dlopen ./old.so"])
def test_a_late_look_names_a_file_that_was_written_just_before_it_ran(user, script):
    user.record(unwatched(script))
    assert report(user) == ({"new"}, "")


def test_flame_names_a_binary_that_is_gone_by_the_end(user):
    assert work_names(user("flame", "--folded", "--", "sh", "-c", "./prog 400; rm prog")) == {"old"}


def test_large_binary_cut_short_does_not_kill_the_recorder(user):
    user.shell("truncate -s 40M prog && ln prog link")
    user.record("./prog 400; : > link; ./new 10", "-g")
    assert report(user)[0] == {"new"}


def test_libraries_at_one_address_keep_their_names(user):
    first, second = user.record("./prog 20 dlopen ./old.so ./new.so").split()
    assert first == second
    assert report(user) == ({"old", "new"}, "")


def test_attaching_names_a_deleted_binary_and_its_successor(user):
    with user.running("exec ./prog 9000") as first:
        user.shell(CHANGES["replaced"])
        with user.running("exec ./prog 9000") as second:
            user.record("sleep 0.1", "-p", f"{first},{second}")
    assert report(user) == ({"old", "new"}, "")


@pytest.mark.parametrize("how", ["memfd new.so", "fexecve new"])
def test_code_in_a_memfd_is_named(user, how):
    user.record(f"./prog 100 {how}")
    assert report(user) == ({"new"}, "")


def in_container(script):
    """`prog` is the new build in there, and the old one outside."""
    return "exec unshare -Urm sh -c " + shlex.quote(f"mount --bind new prog && {script}")


def test_command_that_enters_a_container_is_named_from_inside(user):
    user.need_namespaces()
    user.record(in_container("unshare -pf --mount-proc ./prog 100"))
    assert report(user) == ({"new"}, "")


def test_attaching_tells_a_container_from_its_host(user):
    user.need_namespaces()
    for function, script in (("new", in_container("exec ./prog 9000")), ("old", "exec ./prog 9000")):
        with user.running(script, "exec ./prog 9000", in_container("exec ./prog 9000")) as pids:
            user.record("sleep 0.1", "-p", pids)
        assert report(user, "--pid", pids.split(",")[0]) == ({function}, "")


def test_recording_made_inside_a_container_is_read_outside(user):
    user.need_namespaces()
    user.shell(in_container(f"unshare -pf {user.path} record -q -e cpu-clock:u ./prog 20"))
    assert report(user) == ({"new"}, "")


@pytest.mark.parametrize("id_kind", ["sha1"])
def test_attaching_through_the_proc_of_another_pid_namespace_is_refused(user):
    user.need_namespaces()
    message = User(Path("unshare"), user.identity).fails("-Urpf", user.path, "record", "-p", 1, "true")
    assert "--mount-proc" in message


def test_binary_in_an_overlay_is_named(user):
    mount = ("mkdir -p top merged && mount -t tmpfs none top && mkdir top/upper top/work && "
             "mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work none merged")
    user.shell("mkdir lower && cp old lower/prog")
    user.need_namespaces(mount)
    user.record(in_container(f"{mount} && merged/prog 100 && cp new merged/prog && merged/prog 100"))
    assert report(user) == ({"old", "new"}, "")


def test_symfs_is_the_only_place_to_look(user):
    user.record("./prog 20")
    user.shell("mkdir -p root/$PWD")
    assert not report(user, "--symfs", "root")[0]
    user.shell("cp old root/$PWD/prog && cp new prog")
    assert report(user, "--symfs", "root") == ({"old"}, "")


@pytest.mark.parametrize("place", ["prog.debug", ".debug/prog.debug"])
def test_debug_link_is_verified(user, id_kind, place):
    split_debug_file("prog", "prog.debug", link=True)
    user.record("./prog 20", "-N")
    user.shell(f"mkdir .debug && mv prog.debug kept && cp kept {place}")
    assert report(user) == ({"old"}, "")
    split_debug_file("new", place)
    names, warnings = report(user)
    assert not names
    assert warnings.count(f"{place}': its {'checksum' if id_kind == 'none' else 'build id'}") == 1


@pytest.mark.parametrize("id_kind", ["sha1"])
def test_debug_file_by_build_id_is_verified(user):
    build_id = build_id_of("prog")
    place = Path(f"root/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    place.parent.mkdir(parents=True)
    split_debug_file("prog", place)
    shutil.copy("prog", "root")
    user.record("./prog 20", "-N")
    assert report(user, "--symfs", "root") == ({"old"}, "")
    split_debug_file("new", place)
    names, warnings = report(user, "--symfs", "root")
    assert not names and warnings.count(place.name) == 1


@pytest.mark.parametrize("id_kind", ["sha1"])
def test_vdso_of_another_kernel_is_refused(user):
    user.record("./prog 50 clock", "-N")
    assert "time" in user("report", "--stdio", "--dsos", "[vdso]", "--sort", "sym").split("Symbol")[1]
    own = next(line.split()[0] for line in user("buildid-list").splitlines() if "[vdso]" in line)
    data = Path("perf.data")
    data.write_bytes(data.read_bytes().replace(bytes.fromhex(own), b"\x11" * (len(own) // 2)))
    done = user.run("report", "--stdio", "--dsos", "[vdso]", "--sort", "sym")
    assert "time" not in done.stdout.split("Symbol")[1]
    assert done.stderr.count("not using '[vdso]'") == 1


def test_two_build_ids_for_one_path_are_not_guessed_between(sear, builds):
    recording = Recording()
    event = recording.event("cpu-clock")
    program = str(builds / "new-sha1")
    symbols = subprocess.check_output(["nm", program], text=True).splitlines()
    address = next(int(line.split()[0], 16) for line in symbols if "new_work" in line)
    recording.mmap(1, 0x10000, 0x10000, program)
    recording.sample(event, ip=0x10000 + address, pid=1, tid=1, time=1, period=1)
    for name in ("new", "old"):
        recording.build_id(program, bytes.fromhex(build_id_of(builds / f"{name}-sha1")))
    recording.write()
    sear("record", "-q", "-o", "caches_old.data", builds / "old-sha1", 20)
    assert "old" not in report(sear)[0]


@pytest.mark.parametrize("options", ["", "-B", "-N", "--buildid-all"])
def test_build_id_options_do_what_perfs_do(sear, perf, builds, options, monkeypatch):
    def effect(tool, home):
        monkeypatch.setenv("HOME", str(Path.cwd() / home))
        os.mkdir(home)
        tool("record", "-qo", "perf.data", "-e", "cpu-clock:u", *options.split(), builds / "old-sha1", 20)
        listed = perf.run("report", "--header-only").stdout.split("missing features:")[1]
        has_table = "BUILD_ID" not in listed
        table = perf("buildid-list") if has_table else ""
        return (has_table, build_id_of(builds / "old-sha1") in table, options == "--buildid-all" and "[vdso]" in table,
                any(Path(home).glob(".debug/**/old-sha1/*/elf")))
    assert effect(sear, "ours") == effect(perf, "theirs")


def test_perf_reads_the_identities_in_mapping_records(sear, perf, system_perf, builds):
    with User(sear.path, {}).running(f"exec {builds}/old-sha1 9000", f"exec {builds}/new-none 9000") as pids:
        sear("record", "-q", "--buildid-mmap", "-p", pids, "sleep", "0.1")
    for tool in (perf, system_perf):
        assert report(tool)[0] == {"old", "new"}
        assert f"<{build_id_of(builds / 'old-sha1')}>" in tool("script", "--show-mmap-events")
