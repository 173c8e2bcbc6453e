"""Counting whole CPUs, cgroups and hardware events, in one boot of each throw-away virtual machine."""

import platform
import shutil

import pytest

from support import PROGRAMS, ROOT, build, build_sear_for_arm64, need, need_guest, run_in_guest
from test_library import EXACT, SCALED, counts
from test_stat import rows_of

PAGES = 2000
ROUNDS = 100_000_000

PRELUDE = r"""
out=$PWD
cp sear subject /dev/shm && cd /dev/shm && export HOME=/dev/shm
count() { name=$1; shift; $as ./sear stat -x';' "$@" 2>"$out/$name"; }
"""

# CPUs 0 and 1 are the two threads of socket 0's core, 2 and 3 those of socket 1's. The pages are touched on CPU 2.
ON_X86 = PRELUDE + rf"""
taskset -pc 0 $$ >/dev/null
work="taskset -c 2 ./subject touch {PAGES}"
count all -a -e faults,duration_time $work
count chosen -C 0,2-3 -A -e faults $work
count elsewhere -C 1,3 -e faults $work
for mode in no-aggr per-core per-cluster per-cache per-die per-socket per-node; do
    count $mode -a --$mode -e faults $work
done
perf stat -x';' -a --per-core -e faults true 2>"$out/perf-per-core"

mkfifo go said
./subject workers {PAGES} <go >said &
exec 3>go 4<said
read -r line <&4
count per-thread -a --per-thread -e faults sh -c 'echo >&3; read -r line <&4'

ln -s /sys/fs/cgroup groups && echo +pids >groups/cgroup.subtree_control && mkdir groups/busy groups/idle
count cgroups -a -e faults,faults,faults -G busy,,idle sh -c "echo \$\$ >groups/busy/cgroup.procs; exec $work"

mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
count tracepoints -e syscalls:sys_enter_getppid -e raw_syscalls:sys_enter --filter 'id == 110' ./subject getppid 321

as="setpriv --reuid 65534 --regid 65534 --clear-groups"
for level in 3 2 1 0 -1; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    count own$level -e faults ./subject touch {PAGES}
    count kernel$level -e faults:k true
    count cpus$level -a -e faults true
done
count foreign -p 1 -e faults true
true
"""

# The processor has seven counters, of which one counts cycles only.
TWELVE = ",".join(["instructions:u"] * 12)
ON_ARM64 = PRELUDE + rf"""
count short -e instructions:u ./subject loop 1000000
count long -e instructions:u ./subject loop 3000000
count multiplexed -e {TWELVE} ./subject loop {ROUNDS}
count weak -e '{{{TWELVE}}}:W' ./subject loop {ROUNDS}
./sear stat -e '{{{TWELVE}}}' ./subject loop 1000 2>"$out/strong"
export LD_LIBRARY_PATH=$out
{{ "$out/user" loop instructions:u 1000000 && "$out/user" loop {TWELVE} {ROUNDS}; }} >"$out/library"
"""


def boot(folder, program, machine, script, *compiler_options, compiler="gcc"):
    """Gives a function that gives the text of a file that the script left."""
    shutil.copy(program, folder / "sear")
    build(folder / "subject", "-O1", "-pthread", *compiler_options, PROGRAMS / "stat_subject.c", compiler=compiler)
    run_in_guest(machine[0], machine[1:], script, folder)
    return lambda name: (folder / name).read_text()


@pytest.fixture(scope="module")
def x86(sear, tmp_path_factory):
    need_guest()
    need("setpriv", "taskset", "perf")
    if platform.machine() != "x86_64":
        pytest.skip("the x86-64 guest runs this machine's programs")
    machine = ["x86_64", "--cpus", "4,sockets=2,cores=1,threads=2"]
    return boot(tmp_path_factory.mktemp("x86"), sear.path, machine, ON_X86)


@pytest.fixture(scope="module")
def arm64(sear, tmp_path_factory):
    program, sysroot = build_sear_for_arm64(sear)
    folder, compiler = tmp_path_factory.mktemp("arm64"), "aarch64-linux-gnu-gcc"
    build(folder / "user", "-O1", f"--sysroot={sysroot}", f"-I{ROOT}/include", PROGRAMS / "library_user.c",
          shutil.copy(program.with_name("libsear.so.0"), folder), "-Wl,--allow-shlib-undefined", compiler=compiler)
    return boot(folder, program, ["arm64", "--icount", "--cpus", "1"], ON_ARM64, f"--sysroot={sysroot}",
                compiler=compiler)


def saw_the_work(count):
    return count.isdigit() and PAGES <= int(count) < 1.5 * PAGES


def test_all_cpus_see_the_work_and_chosen_ones_only_their_own(x86):
    assert saw_the_work(rows_of(x86("all"))[0][0])
    assert [(row[0], saw_the_work(row[1])) for row in rows_of(x86("chosen"))] == [
        ("CPU0", False), ("CPU2", True), ("CPU3", False)]
    assert int(rows_of(x86("elsewhere"))[0][0]) < PAGES / 10
    assert [saw_the_work(row[1]) for row in rows_of(x86("no-aggr"))] == [False, False, True, False]


@pytest.mark.parametrize("mode", ["per-core", "per-cluster", "per-cache", "per-die", "per-socket", "per-node"])
def test_the_work_is_in_the_one_row_of_its_place(x86, mode):
    found = rows_of(x86(mode))
    (busy,) = (row[0] for row in found if saw_the_work(row[2]))
    assert busy.startswith("N0" if mode == "per-node" else "S1")
    assert sum(int(row[1]) for row in found) == 4


def test_places_have_perf_s_names_and_sizes(x86):
    assert [row[:2] for row in rows_of(x86("per-core"))] == [row[:2] for row in rows_of(x86("perf-per-core"))]


def test_every_thread_of_the_machine_gets_a_row(x86):
    found = {row[0].rpartition("-")[0]: row[1] for row in rows_of(x86("per-thread"))}
    assert all(0 <= int(found[f"worker{number}"]) - number * PAGES < 100 for number in (1, 2, 3))


def test_each_event_is_confined_to_its_cgroup(x86):
    busy, free, idle = rows_of(x86("cgroups"))
    assert [row[3] for row in (busy, free, idle)] == ["busy", "", "idle"]
    assert saw_the_work(busy[0]) and int(free[0]) > int(busy[0]) and idle[0] == "<not counted>"


def test_a_tracepoint_and_a_filter_count_each_call(x86):
    assert [row[0] for row in rows_of(x86("tracepoints"))] == ["321", "321"]


@pytest.mark.parametrize("level", [3, 2, 1, 0, -1])
def test_each_paranoid_level_allows_its_share_and_a_refusal_names_the_level_needed(x86, level):
    for name, highest in {"own": 2, "kernel": 1, "cpus": 0}.items():
        text = x86(f"{name}{level}")
        if level <= highest:
            assert rows_of(text)[0][0].isdigit()
        else:
            assert f"perf_event_paranoid is {level}" in text and f"perf_event_paranoid={highest}`" in text
    if level < 3:
        count, _, event, *_ = rows_of(x86(f"own{level}"))[0]
        assert saw_the_work(count) and event == ("faults:u" if level == 2 else "faults")


def test_another_user_s_process_is_refused_as_such(x86):
    assert "task 1 is another user's" in x86("foreign")


def test_a_loop_s_instructions_are_counted_exactly(arm64):
    short, long = (int(rows_of(arm64(name))[0][0]) for name in ("short", "long"))
    assert long - short == pytest.approx(2 * 2_000_000, abs=100)


@pytest.mark.parametrize("name", ["multiplexed", "weak"])
def test_more_events_than_counters_are_scaled_to_within_five_percent(arm64, name):
    found = rows_of(arm64(name))
    assert len(found) == 12
    for count, _, _, _, coverage, *_ in found:
        assert int(count) == pytest.approx(2 * ROUNDS, rel=0.05) and 30 < float(coverage) < 70


def test_the_library_counts_a_region_s_instructions_and_scales_those_that_take_turns(arm64):
    alone, *crowded = counts(arm64("library"), "loop")
    assert alone.state == EXACT and 2_000_000 <= alone.value < 2_001_000
    assert len(crowded) == 12
    for count in crowded:
        assert count.state == SCALED and 0.3 < count.coverage < 0.7
        assert count.value == pytest.approx(2 * ROUNDS, rel=0.05)


def test_a_group_that_does_not_fit_says_how_to_split_it(arm64):
    assert "<not supported>" in arm64("strong") and "{...}:W" in arm64("strong")
