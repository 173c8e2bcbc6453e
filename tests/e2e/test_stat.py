"""sear stat counts what programs of known behaviour do, and ends when and how it should."""

import contextlib
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, Tool, build, need

PAGES = 3000
START_UP_FAULTS = 300
FAULTS = "page-faults:u"
ABSENT = "software/config=0xffff,name=absent/u"
NAP = "sleep", 0.05  # With -I, perf may miss the end of a shorter command.
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())

pytestmark = pytest.mark.skipif(PARANOID > 2 and os.geteuid() != 0, reason="perf_event_paranoid forbids counting")


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return build(tmp_path_factory.mktemp("stat") / "subject", "-O1", "-no-pie", "-pthread", PROGRAMS / "stat_subject.c")


def rows_of(text):
    return [line.split(";") for line in text.splitlines() if ";" in line]


def rows(tool, *args, **options):
    done = tool.run("stat", "-x;", *args, **options)
    assert done.returncode == 0, done.stderr
    return rows_of(done.stderr)


def counts(tool, *args):
    return [int(row[0]) if row[0].isdigit() else row[0] for row in rows(tool, *args)]


def is_about(count, pages):
    return pages <= int(count) < pages + START_UP_FAULTS


def address_of(program, name):
    need("nm")
    return "0x" + re.search(rf"(\w+) \w {name}\n", subprocess.check_output(["nm", program], text=True))[1]


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def waiting(subject, mode):
    with started(subject, mode, PAGES) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def have_work_done(process):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"


@contextlib.contextmanager
def controlled(sear, kind, *args):
    """Gives sear's process, with its counters open, and a function that sends a command and awaits the answer."""
    for name in "ctl", "ack":
        os.mkfifo(name)
    with open("ctl", "r+b", 0) as commands, open("ack", "r+b", 0) as acks:
        fds = commands.fileno(), acks.fileno()
        channel = "fifo:ctl,ack" if kind == "fifo" else "fd:%d,%d" % fds
        with started("timeout", "--foreground", 20, sear.path, "stat", "-x;", "--control", channel, *args,
                     pass_fds=fds) as process:
            def send(command):
                commands.write(command.encode())
                assert subprocess.check_output(["head", "-c5"], stdin=acks, timeout=20) == b"ack\n\0"
            send("ping\n")
            yield process, send


def result_of(process):
    text = process.stderr.read()
    assert process.wait() == 0, text
    return rows_of(text)


def test_each_touched_page_is_one_fault(sear, subject):
    (few,), (many,) = (counts(sear, "-e", FAULTS, subject, "touch", pages) for pages in (0, PAGES))
    assert abs(many - few - PAGES) <= 10


@pytest.mark.parametrize("symbol, access", [("watched", "w"), ("visited", "x")])
def test_each_hit_of_a_breakpoint_is_counted(sear, subject, symbol, access):
    (count,) = counts(sear, "-e", f"mem:{address_of(subject, symbol)}:{access}:u", subject, "visit", 777)
    if count == "<not supported>":
        pytest.skip("this machine has no hardware breakpoints")
    assert count == 777


def test_children_are_counted_unless_inheritance_is_off(sear, subject):
    assert is_about(*counts(sear, "-e", FAULTS, subject, "child", PAGES), PAGES)
    assert is_about(*counts(sear, "-i", "-e", FAULTS, subject, "child", PAGES), 0)


@pytest.mark.parametrize("group", ["{%s,major-faults:u,%s}" % (FAULTS, FAULTS), "{%s,%s,%s}" % (FAULTS, ABSENT, FAULTS),
                                   "{%s,duration_time,%s}" % (FAULTS, FAULTS)])
def test_each_member_of_a_group_gets_its_own_count(sear, subject, group):
    found = rows(sear, "-e", group, subject, "touch", PAGES)
    first, second = (row[0] for row in found if row[2] == FAULTS)
    (other,) = (row[0] for row in found if row[2] != FAULTS)
    assert is_about(first, PAGES) and second == first != other


def test_a_group_is_counted_though_its_leader_is_not_supported(sear, subject):
    leader, member = counts(sear, "-e", "{%s,%s}" % (ABSENT, FAULTS), subject, "touch", PAGES)
    assert leader == "<not supported>" and is_about(member, PAGES)


def test_all_user_and_all_kernel_split_the_faults(sear, subject):
    if os.geteuid() != 0 and PARANOID > 1:
        pytest.skip("the kernel may not be observed")
    assert is_about(*counts(sear, "--all-user", "-e", "page-faults", subject, "touch", PAGES), PAGES)
    assert is_about(*counts(sear, "--all-kernel", "-e", "page-faults", subject, "touch", PAGES), 0)


def test_the_tool_s_own_events_agree_with_the_footer(sear, subject):
    text = sear.run("stat", "-e", "duration_time,user_time,system_time", subject, "loop", 50_000_000).stderr
    for event, footer in ("duration_time", "time elapsed"), ("user_time", "user"):
        seconds = float(re.search(rf"([\d.]+) seconds {footer}", text)[1])
        assert int(re.search(rf"(\d+) ns +{event}", text)[1]) == round(seconds * 1e9) > 0


@pytest.mark.parametrize("args", [[], ["-d"], ["-dd"], ["-ddd"], ["-r", 2], ["-I", 5000], ["-I", 5000, "--summary"]])
def test_separated_values_have_perf_s_events_and_fields(sear, perf, args):
    def shape(tool):
        return [[re.sub(r"^ *[\d.]+|[KMG](?=/sec)", "", field) for field in row]
                for row in rows(tool, *args, *NAP) if re.search("task-clock|page-faults|supported", "".join(row))]
    assert shape(sear) == shape(perf) != []


@pytest.mark.parametrize("args", [[], ["-r", 2], ["-I", 5000]])
def test_json_has_perf_s_keys_in_perf_s_order(sear, perf, args):
    def keys(tool):
        text = tool.run("stat", "-j", "-e", f"task-clock,{FAULTS},{ABSENT}", *args, *NAP).stderr
        return [list(json.loads(line)) for line in text.splitlines()]
    assert keys(sear) == keys(perf) != []


@pytest.mark.parametrize("args", [["-e", "{cs,faults},task-clock:u"], ["-i", "-e", "cs"], ["-D", 1, "-e", "cs"],
                                  ["--all-user", "-e", "cs"]])
def test_the_kernel_is_asked_what_perf_asks(sear, perf, args):
    def attributes(tool):
        return re.findall(r"perf_event_attr:\n(.*?)\n-", tool.run("stat", "-vv", *args, "true").stderr, re.DOTALL)
    assert attributes(sear) == attributes(perf) != []


def test_five_hundred_intervals_do_not_drift(sear, subject):
    with waiting(subject, "wait") as process:
        found = rows(sear, "-e", FAULTS, "-I", 10, "--interval-count", 500, "-p", process.pid)
    times = [float(row[0]) for row in found]
    assert len(times) == 500
    lateness = [time - 0.01 * number for number, time in enumerate(times, 1)]
    # Drift would delay every late interval. A busy machine delays only some.
    assert min(lateness) >= 0 and min(lateness[-50:]) < 0.01


def test_intervals_add_up_to_the_summary(sear, subject):
    *intervals, summary = rows(sear, "-e", FAULTS, "-I", 1, "--summary", subject, "touch", 10 * PAGES)
    assert len(intervals) > 1 and summary[0].strip() == "summary" and is_about(summary[1], 10 * PAGES)
    assert sum(int(row[1]) for row in intervals if row[1].isdigit()) == pytest.approx(int(summary[1]), rel=0.001)


def test_a_thread_is_counted_for_as_long_as_the_command_runs(sear, subject):
    with waiting(subject, "wait") as process:
        with started(sear.path, "stat", "-x;", "-e", FAULTS, "-t", process.pid, subject, "wait", 1) as stat:
            assert stat.stdout.readline() == "ready\n"
            have_work_done(process)
            stat.stdin.close()
            assert is_about(result_of(stat)[0][0], PAGES)


def test_threads_that_end_keep_their_counts_and_names_and_sear_ends_with_the_process(sear, subject):
    with waiting(subject, "workers") as process:
        with controlled(sear, "fifo", "-e", FAULTS, "--per-thread", "-p", process.pid) as (stat, _):
            have_work_done(process)
            found = {row[0].rpartition("-")[0]: row[1] for row in result_of(stat)}
    assert all(is_about(found[f"worker{number}"], number * PAGES) for number in (1, 2, 3))


def test_a_thread_that_never_ran_is_not_counted_and_cpus_yield_to_tasks(sear, subject):
    with waiting(subject, "wait") as process:
        done = sear.run("stat", "-e", FAULTS, "-C", 0, "-D", -1, "-p", process.pid, "--timeout", 10)
    assert "<not counted>" in done.stderr and "override" in done.stderr and f"process id '{process.pid}'" in done.stderr


@pytest.mark.parametrize("kind", ["fifo", "fd"])
def test_only_what_lies_between_enable_and_disable_is_counted(sear, subject, kind):
    with waiting(subject, "wait") as process:
        with controlled(sear, kind, "-D", -1, "-e", f"{FAULTS},minor-faults:u", "-p", process.pid) as (stat, send):
            for command in "nonsense\n", "enable\n", "disable minor-faults:u\n", "disable":
                send(command)
                have_work_done(process)
            send("stop\n")
            all_faults, minor_faults = result_of(stat)
    assert is_about(all_faults[0], 2 * PAGES) and is_about(minor_faults[0], PAGES)


def test_a_delay_leaves_out_what_comes_before_it(sear, subject):
    assert counts(sear, "-D", 60_000, "-e", FAULTS, subject, "touch", PAGES) == ["<not counted>"]
    with waiting(subject, "wait") as process:
        with started(sear.path, "stat", "-x;", "-D", 20, "-e", FAULTS, "-p", process.pid) as stat:
            assert [stat.stderr.readline(), stat.stderr.readline()] == ["Events disabled\n", "Events enabled\n"]
            have_work_done(process)
            stat.send_signal(signal.SIGINT)
            assert is_about(result_of(stat)[0][0], PAGES)


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -KILL $$", 137)])
def test_the_status_is_the_command_s(sear, script, status):
    done = sear.run("stat", "-e", FAULTS, "sh", "-c", script)
    assert done.returncode == status and FAULTS in done.stderr and ("sh: Killed" in done.stderr) == (status == 137)


@pytest.mark.parametrize("limit", [["--timeout", 10], ["-I", 5, "--interval-count", 1]])
def test_a_limit_ends_the_command(sear, limit):
    assert len(rows(sear, "-e", FAULTS, *limit, "sleep", 1000)) == 1


def test_what_a_command_does_after_ctrl_c_is_counted_and_no_run_follows(sear, subject):
    need("setsid")
    script = f"trap '{subject} touch {PAGES}; exit 3' INT; echo ready; while :; do sleep 0.01; done"
    terminal, line = pty.openpty()
    with subprocess.Popen(["setsid", "-c", sear.path, "stat", "-x;", "-r", "5", "-e", FAULTS, "sh", "-c", script],
                          stdin=line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as stat:
        assert stat.stdout.readline() == "ready\n"
        os.write(terminal, b"\3")
        printed, said = stat.communicate(timeout=20)
    os.close(terminal)
    os.close(line)
    assert (stat.returncode, printed) == (3, "") and int(rows_of(said)[0][0]) >= PAGES


def test_hooks_surround_each_run_and_are_not_counted(sear, subject):
    hooks = "--pre", f"{subject} touch {PAGES}; echo pre", "--post", "echo post"
    done = sear.run("stat", "-x;", "-e", FAULTS, "-r", 2, *hooks, "echo", "run")
    assert done.stdout.split() == ["pre", "run", "post"] * 2 and is_about(rows_of(done.stderr)[0][0], 0)


def test_a_failed_hook_ends_the_runs_but_loses_no_count(sear):
    assert "--pre" in sear.fails("stat", "--pre", "false", "touch", "ran") and not Path("ran").exists()
    said = sear.fails("stat", "-e", FAULTS, "--post", "exit 4", "true")
    assert FAULTS in said and "status 4" in said


def test_repeating_for_ever_prints_each_run(sear):
    with started(sear.path, "stat", "-x;", "-r", 0, "-e", FAULTS, "true") as stat:
        assert all(FAULTS in stat.stderr.readline() for _ in range(3))
        stat.terminate()
        result_of(stat)


def test_output_goes_to_a_file_or_a_descriptor(sear):
    for extra in [], [], ["--append"]:
        assert sear.run("stat", "-e", FAULTS, "-o", "counts", *extra, "true").stderr == ""
    text = Path("counts").read_text()
    assert text.count("# started on ") == text.count(FAULTS) == 2
    assert FAULTS in sear("stat", "-e", FAULTS, "--log-fd", 1, "true")


def test_null_takes_only_the_time_and_quiet_prints_nothing(sear):
    text = sear.run("stat", "-n", "true").stderr
    assert "seconds time elapsed" in text and "task-clock" not in text
    assert sear.run("stat", "--quiet", "true").stderr == ""


def test_one_line_says_why_rows_are_not_supported_where_no_parser_reads(sear):
    events = "-e", f"{ABSENT},{FAULTS},{ABSENT}"
    assert sear.run("stat", *events, "true").stderr.count("cannot count absent") == 1
    assert len(sear.run("stat", "-x,", *events, "true").stderr.splitlines()) == 3
    assert "cannot count absent" in sear.run("stat", "-j", "-o", "counts", *events, "true").stderr
    assert len([json.loads(line) for line in Path("counts").read_text().splitlines()]) == 3


def test_the_file_limit_is_raised_for_sear_but_not_for_the_command(sear):
    def run(hard):
        return sear.run("stat", "-r", 2, "-e", ",".join([FAULTS] * 60), "sh", "-c", "ulimit -n",
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, hard)))
    assert run(200).stdout.split() == ["40", "40"]
    refused = run(40)
    assert refused.stdout == "" and "too many open files" in refused.stderr and "ulimit" in refused.stderr


def test_seccomp_is_named_as_the_blocker(sear):
    forbid = build("forbid", PROGRAMS / "forbid_perf_events.c")
    done = subprocess.run([forbid, "refuse", sear.path, "stat", "true"], capture_output=True, text=True)
    assert done.returncode == 1 and "cannot count 'task-clock': a seccomp filter" in done.stderr


@pytest.fixture
def as_nobody(sear):
    """Runs stat on `true` as an ordinary user, and returns what it said."""
    need("setpriv")
    if os.geteuid() != 0 or PARANOID != 2:
        pytest.skip("it takes root, to become another user, and perf_event_paranoid 2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        nobody = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups", shutil.copy(sear.path, folder)]
        yield lambda *args: subprocess.run([*nobody, "stat", *args, "true"], capture_output=True, text=True,
                                           cwd=folder, env={**os.environ, "HOME": folder}).stderr


def test_an_ordinary_user_falls_back_to_user_space(as_nobody):
    said = as_nobody("-x;", "-r2", "-e", "{faults,cs},cycles")
    assert [row[2] for row in rows_of(said)] == ["faults:u", "cs:u", "cycles:u"]


def test_switches_that_cannot_be_seen_are_not_passed_off_as_none(sear):
    said = sear.run("stat", "-e", "cs:u,faults:u,migrations:u", "true").stderr
    assert "0 means unseen for cs:u, migrations:u:" in said
    assert "unseen" not in sear.run("stat", "-e", "faults:u", "true").stderr


def test_a_missing_pmu_is_blamed_before_the_paranoid_level(sear, as_nobody):
    if counts(sear, "-e", "cycles:u", "true") != ["<not supported>"]:
        pytest.skip("this machine has hardware counters")
    said = as_nobody("-e", "cycles:k")
    assert "no hardware counters" in said and "paranoid" not in said


def test_a_breakpoint_in_the_kernel_names_the_denial(as_nobody):
    said = as_nobody("-e", "mem:0xffffffff81000000:w")
    assert "CAP_SYS_ADMIN" in said and ":u" not in said


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="other processors allow other lengths")
@pytest.mark.parametrize("event, cause", [("0x1000/3", "length of 3"), ("0x1000/24:w", "length of 24"),
                                          ("0x1001/8:w", "not aligned"), ("0xffffffff81000000:w", "user space only")])
def test_a_bad_breakpoint_is_blamed_on_its_fault(sear, event, cause):
    assert cause in sear.run("stat", "-e", f"mem:{event}:u", "true").stderr


def test_counting_stops_at_the_time_out_though_the_command_goes_on(sear, subject):
    script = f"trap '{subject} touch {PAGES}; echo done; exit' TERM; while :; do sleep 0.2; done"
    done = sear.run("stat", "-x;", "-e", FAULTS, "--timeout", 150, "sh", "-c", script)
    assert done.stdout == "done\n" and int(rows_of(done.stderr)[0][0]) < PAGES


@pytest.mark.parametrize("group", ["{cycles,faults}:u", "{faults,cycles}:u", "{cycles,faults}:uW"])
def test_copies_of_a_member_do_not_count_twice_without_their_hardware_event(sear, group):
    if counts(sear, "-e", "cycles:u", "true") != ["<not supported>"]:
        pytest.skip("this machine has hardware counters")
    done = Tool(ROOT / "tools/pretend-cpu").run("alderlake", sear.path, "stat", "-x;", "--hybrid-merge", "-e",
                                                f"{group},{FAULTS}", "true")
    *members, alone = [row[0] for row in rows_of(done.stderr)]
    assert members == ["<not supported>"] * 2 and int(alone) > 0


@pytest.fixture
def hybrid(sear):
    """Runs stat as on Alder Lake, where every hardware event counts the page faults on one CPU of each kind."""
    need("taskset")
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("it takes CPUs 0 and 1")
    shim = build("shim.so", "-shared", "-fPIC", PROGRAMS / "hybrid_counters.c")
    pretend = Tool(ROOT / "tools/pretend-cpu")
    preload = "env", f"LD_PRELOAD={shim}", f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
    return lambda *args: rows_of(pretend.run("alderlake", *preload, sear.path, "stat", "-x;", *args).stderr)


def test_cputype_picks_one_kind_of_core_and_a_prefix_wins(hybrid):
    found = hybrid("--cputype", "core", "-e", "cycles:u,cpu_atom/instructions/u", "true")
    assert [re.findall(r"\w\w+", row[2]) for row in found] == [["cpu_core", "cycles"], ["cpu_atom", "instructions"]]


def test_time_on_the_other_kind_of_core_is_not_scaled_up(hybrid, subject):
    work = "sh", "-c", f"taskset -c 0 {subject} touch {3 * PAGES}; taskset -c 1 {subject} touch {6 * PAGES}"
    found = {row[2].split("/")[0]: int(row[0]) for row in hybrid("-e", "cycles:u", *work)}
    assert found == pytest.approx({"cpu_core": 3 * PAGES, "cpu_atom": 6 * PAGES}, rel=0.1)
    (merged,) = hybrid("--hybrid-merge", "-e", "cycles:u", *work)
    assert int(merged[0]) == pytest.approx(9 * PAGES, rel=0.1)


@pytest.mark.parametrize("args, cause", [
    (["--timeout", 5], "at least 10"),
    (["--interval-count", 2], "needs -I"),
    (["-I", 10, "--timeout", 100], "does not go with"),
    (["-D", "-2"], "not a delay"),
    (["-A"], "-a or -C"),
    (["--per-thread"], "needs -p"),
    (["-e", "cs", "-G", "no-such-cgroup"], "no-such-cgroup"),
    (["-G", "early"], "Name the events first"),
    (["-e", "cs", "--filter", "a==1"], "tracepoint"),
    (["--control", "pipe:3"], "fd:CTL"),
    (["--control", "fifo:absent"], "mkfifo"),
    (["--control", "fd:99"], "descriptor 99"),
    (["--log-fd", 99], "not open"),
    (["-o", "absent/counts"], "cannot write"),
    (["-p", 2**31 - 1], "no process"),
    (["--topdown"], "does not support"),
    (["record"], "stat record"),
    (["no-such-program"], "not found"),
])
def test_a_mistake_is_named_and_nothing_runs(sear, args, cause):
    assert cause in sear.fails("stat", *args, "touch", "ran") and not Path("ran").exists()
