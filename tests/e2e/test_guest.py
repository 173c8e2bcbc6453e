"""What changes the kernel's settings or samples whole CPUs, in one boot of a throw-away virtual machine."""

import platform
import re
import shutil

import pytest

from support import PROGRAMS, build, need, run_in_guest
from test_doctor import verdicts


SCRIPT = r"""
out=$PWD
cp sear subject /dev/shm && cd /dev/shm && export HOME=/dev/shm
nobody() { HOME=/nowhere setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
setting() { echo "$2" >"/proc/sys/kernel/$1"; }

cp subject first && cp subject second
taskset -c 0 ./first spin 100000 & first=$!
taskset -c 1 ./second spin 100000 & second=$!
until [ "$(cat /proc/$first/comm /proc/$second/comm | xargs)" = "first second" ]; do :; done
./sear record -N -e cpu-clock:u -F 99 -a -g -o "$out/all.data" sleep 0.5 2>"$out/all.said"
./sear record -q -N -e cpu-clock:u -F 99 -C 1 -o "$out/one.data" sleep 0.5
ln -s /sys/fs/cgroup groups && mkdir groups/chosen && echo $second >groups/chosen/cgroup.procs
echo +pids >groups/cgroup.subtree_control
./sear record -q -N -e cpu-clock:u -G chosen -F 99 -a -g --all-cgroups -o cgroup.data sleep 0.3
./sear script -i cgroup.data -G -F comm >"$out/cgroup.text"
./sear report -i cgroup.data -D >"$out/cgroup.dump"
stat -c %i groups/chosen >"$out/cgroup.id"
cp subject third
setpriv --reuid 4242 ./third spin 100000 & third=$!
until [ "$(cat /proc/$third/comm)" = third ]; do :; done
./sear record -q -N -e cpu-clock:u -F 99 -g -u 4242 -o user.data sleep 0.3
./sear script -i user.data -F comm,ip,sym >"$out/user.text"
kill $first $second $third
cpu1() { echo "$1" >/sys/devices/system/cpu/cpu1/online; }
export -f cpu1
touching="taskset -c 1 ./subject touch 20; cpu1 0; ./subject touch 20; cpu1 1; taskset -c 1 ./subject touch 20"
./sear record -N -e page-faults:u -c 1 -o plug.data bash -c "$touching" 2>"$out/unplugged.said"
./sear script -i plug.data -F ip,sym >"$out/unplugged.text"
./sear record -N -e cpu-clock:uS -F 99 -a -o /dev/null bash -c "cpu1 0; cpu1 1" 2>"$out/unplugged-a.said"
back="cpu1 0; cpu1 1; taskset -c 1 ./third spin 100000 & until grep -q again back.said; do sleep 0.1; done
      taskset -c 1 ./subject touch 20; sleep 0.2; kill \$!"
./sear record -N -e cpu-clock/freq=99/u -e page-faults/period=1/u -a -o back.data bash -c "$back" 2>back.said
./sear script -i back.data -F comm,cpu,event,ip,sym >"$out/back.text"
cpu1 0
./sear record -N -e cpu-clock:u -F 99 -o /dev/null bash -c "cpu1 1" 2>"$out/plugged.said"
setting perf_event_paranoid 2
nobody ./sear record -N -e cpu-clock:u --phys-data -o /dev/null true 2>"$out/physical.said"
nobody ./sear record -N -e cpu-clock:u --namespaces -o /dev/null true 2>"$out/namespaces.said"
./sear script -f -i "$out/all.data" -F comm,cpu,ip,sym >"$out/all.text"
./sear script -f -i "$out/one.data" -F comm,cpu >"$out/one.text"

for level in 3 2 1 0; do
    setting perf_event_paranoid $level
    nobody ./sear doctor >"$out/paranoid$level"
done
nobody ./sear record -N -e cpu-clock:u -a -o /dev/null true 2>"$out/unprivileged.said"
setting yama/ptrace_scope 1
setting kptr_restrict 1
setting perf_event_max_sample_rate 1000
nobody ./sear doctor >"$out/restricted"
./sear doctor >"$out/root"
./sear record -e cpu-clock/freq=2000/ -o /dev/null true 2>"$out/too-fast.said"
setting kptr_restrict 2
./sear doctor >"$out/restricted-root"
"""


@pytest.fixture(scope="module")
def left(sear, tmp_path_factory):
    """Gives the text of a file that the script left."""
    need("setpriv", "taskset")
    if platform.machine() != "x86_64":
        pytest.skip("the x86-64 guest runs this machine's programs")
    folder = tmp_path_factory.mktemp("guest")
    shutil.copy(sear.path, folder / "sear")
    build(folder / "subject", "-O2", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-pthread",
          PROGRAMS / "record_subject.c")
    run_in_guest("x86_64", [], SCRIPT, folder)
    return lambda name: (folder / name).read_text()


def test_all_cpus_gives_the_stacks_of_programs_that_were_running_already(left):
    for name, cpu in ("first", 0), ("second", 1):
        samples = [block for block in left("all.text").split("\n\n") if block.split()[:1] == [name]]
        assert any(re.search(r" spin\n(.*\n)*.* main\n", sample) for sample in samples)
        assert all(f"[00{cpu}]" in sample for sample in samples)
    assert re.search(r"of stacks whole, [\d.]+% of frames named", left("all.said"))


def test_a_chosen_cpu_gives_only_what_ran_there(left):
    samples = [line.split() for line in left("one.text").splitlines()]
    assert {sample[-1] for sample in samples} == {"[001]"}
    assert ["second", "[001]"] in samples


def test_a_cgroup_gives_only_what_ran_in_it(left):
    assert set(left("cgroup.text").split()) == {"second"}
    assert f"cgroup: {left('cgroup.id').strip()} /chosen" in left("cgroup.dump")


def test_a_user_gives_only_that_users_processes(left):
    assert set(re.findall(r"^\w+", left("user.text"), re.M)) == {"third"}
    assert " main\n" in left("user.text")


def test_tasks_are_followed_across_a_cpu_that_goes_offline_and_returns(left):
    assert left("unplugged.text").count("touch_pages") == 60
    assert "offline" not in left("unplugged.said")


def test_a_whole_cpu_that_returns_is_sampled_again_with_what_began_there_unseen(left):
    assert len(re.findall(r"subject +\[001\] +page-faults.* touch_pages", left("back.text"))) == 20
    assert re.search(r"third +\[001\] +cpu-clock.* spin", left("back.text"))


def test_a_cpu_that_the_recording_cannot_see_is_named(left):
    assert re.findall(r"CPU (\d+) went offline.*only a new recording", left("unplugged-a.said")) == ["1"]
    assert "offline" not in left("all.said")
    assert re.findall(r"CPU (\d+) has come online", left("plugged.said")) == ["1"]


def test_an_events_own_frequency_above_the_limit_is_blamed(left):
    assert "perf_event_max_sample_rate" in left("too-fast.said")


def test_a_field_that_takes_privilege_is_named(left):
    assert "physical addresses" in left("physical.said") and "paranoid=1" in left("physical.said")
    assert "CAP_PERFMON" in left("namespaces.said")


@pytest.mark.parametrize("level", [3, 2, 1, 0])
def test_doctor_tells_what_each_paranoid_level_allows(left, level):
    found = verdicts(left(f"paranoid{level}"))
    for name, highest in {"own programs": 2, "kernel time": 1, "kernel names": 1, "whole CPUs": 0}.items():
        if level < 3 or name == "own programs":
            works, advice = found[name]
            assert works == (level <= highest)
            assert works or f"perf_event_paranoid={highest}" in advice


def test_level_zero_lets_an_ordinary_user_record_all_cpus(left):
    assert re.search(r"wrote \d+ sample", left("unprivileged.said"))


def test_doctor_names_each_restriction_with_its_smallest_fix(left):
    user, root = verdicts(left("restricted")), verdicts(left("root"))
    assert "kptr_restrict=0`" in user["kernel names"][1] and root["kernel names"][0]
    assert "kptr_restrict=1`" in verdicts(left("restricted-root"))["kernel names"][1]
    assert "ptrace_scope=0" in user["process memory"][1] and root["process memory"][0]
    assert "remount" in user["tracepoints"][1] and root["tracepoints"][0]
    assert "max_sample_rate=4000" in root["sample rate"][1]
    assert "PMU" in root["hardware counters"][1]
