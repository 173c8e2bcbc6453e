"""Recording waits. The programs measure their own times, so the tests hold on a crowded machine."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from support import PROGRAMS, THREAD_START, Tool, build, need

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
ACTIVITIES = ["compute", "doze", "contend"]
BUILDS = {"plain": ["-O2", "-fomit-frame-pointer"], "frames": ["-O2", "-fno-omit-frame-pointer"],
          "unoptimised": ["-O0"], "alloca": ["-O0", "-DWITH_ALLOCA"]}
MS = 1_000_000


class Profile:
    """Samples as (thread, nanoseconds, the frames from the root on, joined by semicolons)."""

    def __init__(self, text):
        self.samples = []
        for block in text.strip().split("\n\n"):
            head, *frames = block.strip().splitlines()
            names = [frame.split(None, 1)[1] for frame in reversed(frames)]
            self.samples.append((int(head.split()[0]), int(head.split()[1]), ";".join(names)))

    def time(self, pattern=""):
        return sum(period for _, period, stack in self.samples if re.search(pattern, stack))

    def threads(self):
        totals = Counter()
        for thread, period, _ in self.samples:
            totals[thread] += period
        return totals

    def total_of_thread_in(self, function):
        return self.threads()[next(thread for thread, _, stack in self.samples if f";{function}" in stack)]


class User:
    def __init__(self, sear, folder, identity):
        self.folder = folder
        self.sear = Tool(Path(shutil.copy(sear.path, folder)))
        self.how = {"cwd": folder, "env": {**os.environ, "HOME": str(folder)}, **identity}

    def program(self, kind):
        if kind == "python":
            need("/usr/bin/python3")
            return ["/usr/bin/python3", shutil.copy(PROGRAMS / "waits.py", self.folder)]
        return [build(self.folder / "waits", *BUILDS[kind], PROGRAMS / "waits.c", "-pthread")]

    def start(self, *command, **options):
        return subprocess.Popen(list(map(str, command)), **self.how, **options)

    def record(self, *arguments):
        """Returns the numbers that the program printed."""
        return list(map(int, self.sear("record", "-qN", "--off-cpu", *arguments, **self.how).split()))

    def profile(self):
        return Profile(self.sear("script", "--no-inline", "-F", "tid,period,ip,sym", **self.how))


@pytest.fixture(params=["ordinary", "root"])
def user(request, sear):
    is_root = os.geteuid() == 0
    if request.param == "root" and not is_root:
        pytest.skip("sampling the switch takes root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield User(sear, Path(folder), NOBODY if request.param == "ordinary" and is_root else {})


def assert_shares(profile, spent, lifetime):
    """No caller has too much, and none lacks more than is marked as having no stack."""
    unplaced = profile.time(r"^\[stack unknown\]|^\[kernel, not sampled\]|python frames unknown")
    for activity, truth in zip(ACTIVITIES, spent):
        found = profile.time(rf";main\b[^;]*;(?:.*;)?{activity}\b")
        assert truth - unplaced - 0.03 * lifetime <= found <= truth + 0.03 * lifetime, activity


@pytest.mark.parametrize("kind", ["plain", "frames", "unoptimised", "python"])
def test_computing_sleeping_and_a_lock_have_their_true_shares(user, kind):
    *spent, lifetime = user.record(*user.program(kind), 100_000, 5)
    profile = user.profile()
    assert_shares(profile, spent, lifetime)
    for activity, asked in [("doze", 250 * MS), ("contend", 100 * MS)]:
        assert profile.time(rf"^(?!\[truncated).*;{activity}\b.*\[blocked\]$") > asked - 0.03 * lifetime
    assert profile.total_of_thread_in("idle") >= 0.98 * sum(spent)


def test_a_frame_of_unknown_size_gets_its_true_caller_or_a_mark(user):
    user.record(*user.program("alloca"), 100_000, 2)
    profile = user.profile()
    assert profile.time(r"(^\[truncated\]|^_start;.*;main);doze;.*\[blocked\]$") > 85 * MS


@pytest.mark.parametrize("kind", ["frames", "python"])
def test_waits_of_a_tenth_of_a_millisecond_go_to_their_callers(user, kind):
    *spent, lifetime = user.record(*user.program(kind), 500, 1000)
    profile = user.profile()
    assert_shares(profile, spent, lifetime)
    assert profile.time(r";doze\b.*\[blocked\]$") > 0.4 * 250 * MS
    assert (user.folder / "perf.data").stat().st_size < 2 << 20


def test_each_thread_totals_its_lifetime(user):
    *_, lifetime = user.record(*user.program("plain"), 200, 2000)
    totals = user.profile().threads().values()
    assert len(totals) == 2
    for total in totals:  # Starting and ending the process lie outside of what it can measure.
        assert 0.98 * lifetime <= total <= 1.02 * lifetime + 30 * MS


def test_time_in_line_for_a_busy_cpu_is_runnable(user):
    need("taskset")
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    hogs = [user.start(*pinned, "sh", "-c", "while :; do :; done") for _ in range(3)]
    try:
        _, dozing, contending, _ = user.record(*pinned, *user.program("plain"), 4000, 60)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    profile = user.profile()
    assert profile.time(r"\[runnable\]$") > 20 * MS
    asked = 168 * MS
    overslept = dozing + contending - asked  # Some of that may be a stall of the whole machine.
    assert 0.7 * asked < profile.time(r";(doze|contend)\b.*\[blocked\]$") < asked + overslept / 2 + 40 * MS


def test_threads_that_wait_all_through_an_attachment_have_their_stacks(user):
    with user.start(*user.program("frames"), 1_000_000, 1000, 200) as subject:
        while len(os.listdir(f"/proc/{subject.pid}/task")) < 201:
            time.sleep(0.01)
        started = time.monotonic_ns()
        user.record("-p", subject.pid, "sleep", 0.6)
        elapsed = time.monotonic_ns() - started
        subject.kill()
    profile = user.profile()
    assert len(profile.threads()) == 201
    assert all(580 * MS < total < elapsed for total in profile.threads().values())
    assert profile.time(rf"{THREAD_START};idle;.*\[blocked\]$") > 0.98 * profile.time(r"\[blocked\]$")


@pytest.mark.parametrize("seconds", [-100, 100])
def test_waits_have_their_stacks_in_a_time_namespace(sear, seconds):
    need("unshare")
    unshare, shift = Tool(Path("unshare")), ["--time", f"--monotonic={seconds}"]
    if unshare.run(*shift, "true").returncode:
        pytest.skip("this user cannot make a time namespace")
    unshare(*shift, sear.path, "record", "-qN", "--off-cpu", "--all-user", "sleep", 0.2)
    profile = Profile(sear("script", "--no-inline", "-F", "tid,period,ip,sym"))
    assert 190 * MS < profile.time(r"nanosleep.*\[blocked\]$") <= profile.time() < 50_000 * MS


def test_python_that_already_waits_has_its_frames(user):
    script = "import time\ndef nap():\n    print(flush=True)\n    time.sleep(60)\nnap()"
    with user.start(user.program("python")[0], "-c", script, stdout=subprocess.PIPE) as subject:
        subject.stdout.readline()
        time.sleep(0.1)
        user.record("-p", subject.pid, "sleep", 0.2)
        subject.kill()
    profile = user.profile()
    assert profile.time(r";nap \(<string>:4\).*\[blocked\]$") > 0.9 * profile.time() > 0


def test_children_and_exec_keep_their_waits(user):
    program = user.program("plain")[0]
    user.record("sh", "-c", f"{program} 100000 1; exec {program} 100000 2")
    profile = user.profile()
    assert profile.time(r"_start;.*;main;doze;.*\[blocked\]$") > 130 * MS
    assert profile.time(r"wait.*\[blocked\]$") > 90 * MS


def test_a_killed_recording_holds_the_wait_that_was_going_on(user):
    command = [user.sear.path, "record", "-N", "--off-cpu", "sleep", 60]
    with user.start(*command, start_new_session=True, stderr=subprocess.DEVNULL) as recorder:
        time.sleep(1.5)
        os.killpg(recorder.pid, signal.SIGKILL)
    assert user.profile().time(r"nanosleep.*\[blocked\]$") > 300 * MS


def test_only_the_chosen_spans_are_counted(user):
    user.record("-D", "100-300,500-600", "sleep", 0.8)
    assert user.profile().time() == pytest.approx(300 * MS, rel=0.3)


def test_lost_records_leave_the_totals_whole(user):
    *_, lifetime = user.record("-m", 1, *user.program("plain"), 40, 2000)
    assert user.profile().total_of_thread_in("idle") == pytest.approx(lifetime, rel=0.02, abs=30 * MS)


def test_time_in_the_kernel_is_sampled_or_marked(user):
    user.record("-e", "cpu-clock:u", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=40", "status=none")
    profile = user.profile()
    assert profile.time(r"^\[kernel, not sampled\]$") > 0.8 * (profile.time() - profile.time(r"\[(runnable|blocked)"))


@pytest.mark.parametrize("reader", ["perf", "system_perf"])
def test_perf_reads_the_waits(sear, reader, request):
    sear("record", "-N", "--off-cpu", "sleep", 0.2)
    tool = request.getfixturevalue(reader)
    assert re.search(r"offcpu-time.*\[blocked\]", tool("report", "--stdio", "--no-children", "-g", "none"), re.S)
    assert re.search(r"\[blocked\].*nanosleep", tool("script"), re.S)


def test_switch_records_are_stored_only_on_request(sear):
    for flags, is_stored in [("", False), ("--switch-events", True), ("--switch-events --no-switch-events", False)]:
        sear("record", "-N", "--off-cpu", *flags.split(), "sleep", 0.01)
        assert ("PERF_RECORD_SWITCH" in sear("script", "--show-switch-events")) == is_stored


def run(sear, *arguments):
    return subprocess.run([sear.path, *arguments], capture_output=True, text=True, check=False)


def test_another_event_gets_a_clock_beside_it_and_the_closing_line_has_the_waits(sear):
    said = run(sear, "record", "-N", "--off-cpu", "-e", "page-faults", "sleep", "0.2").stderr
    assert re.search(r"also sampling cpu-clock.* 0\.[12]\d\d s blocked \(\d\.\d% without a stack\)", said, re.S)
    assert re.findall(r"^[a-z-]+", sear("evlist"), re.M) == ["page-faults", "cpu-clock", "offcpu-time"]


def test_flame_draws_the_waits(sear):
    assert re.search(r"nanosleep.*\[blocked\]", sear("flame", "--off-cpu", "--folded", "sleep", 0.1))


@pytest.mark.parametrize("flag", ["--raw-stacks", "--no-samples", "--all-kernel", "--off-cpu-thresh"])
def test_what_cannot_go_with_it_is_refused_by_name(sear, flag):
    done = run(sear, "record", "--off-cpu", flag, "true")
    assert done.returncode != 0 and flag in done.stderr
