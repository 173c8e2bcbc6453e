"""sear top, always with -p on a program that the test starts."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import PROGRAMS, Tool, build, need
from terminal import Terminal

FAST = ("-e", "cpu-clock", "-F", "1000", "-d", "0.25")
MOST_TABLES = 200


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("top") / "subject", "-O1", "-g", PROGRAMS / "top_subject.c")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def subject(program):
    with running(program) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def printing(sear, subject, *flags):
    return running(sear.path, "top", "--stdio", "-p", subject.pid, *FAST, *flags, stderr=subprocess.PIPE)


def wait_for_table(top, condition):
    """The first whole table that meets the condition."""
    table, count = "", 0
    for line in top.stdout:
        if "PerfTop:" in line:
            if table.strip() and condition(table):
                return table
            assert count < MOST_TABLES, f"waited in vain; the last table is:\n{table}"
            table, count = "", count + 1
        table += line
    pytest.fail(f"top ended: {top.stderr.read()}")


def share(text, function):
    """The first percentage on the function's row."""
    found = re.search(rf"([\d.]+)%.*\[\.\] {function}\b", text)
    return float(found[1]) if found else 0


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_for_end(pid):
    deadline = time.monotonic() + 30
    while is_running(pid):
        assert time.monotonic() < deadline, f"process {pid} was left behind"
        time.sleep(0.02)


def test_tables_follow_a_change_of_hot_function_and_the_old_one_fades(sear, subject):
    with printing(sear, subject) as top:
        table = wait_for_table(top, lambda table: share(table, "first_phase") > 80)
        assert re.match(r"   PerfTop: +\d+ irqs/sec  kernel: ?[\d.]+%  exact:  0.0% lost: 0/0 drop: 0/0 "
                        rf"\[1000Hz cpu-clock\S*\],  \(target_pid: {subject.pid}\)\n-{{79}}\n\n +[\d.]+%  subject ",
                        table)
        subject.send_signal(signal.SIGUSR1)
        table = wait_for_table(top, lambda table: share(table, "second_phase") > 60)
        assert 0 < share(table, "first_phase") < 40


def test_an_update_keeps_seven_eighths_of_the_samples(sear, subject):
    def samples(table):
        found = re.search(r"% +(\d+) .*first_phase", table)
        return int(found[1]) if found else 0

    with printing(sear, subject, "-n") as top:
        wait_for_table(top, lambda table: samples(table) > 200)
        subject.send_signal(signal.SIGUSR1)
        wait_for_table(top, lambda table: "second_phase" in table)
        counts = []
        wait_for_table(top, lambda table: counts.append(samples(table)) or len(counts) == 2)
        assert counts[1] == pytest.approx(counts[0] * 7 / 8, abs=2)


def test_names_and_stacks_stay_whole_after_the_past_is_forgotten(sear, program):
    with running(program, 100000) as subject:
        assert subject.stdout.readline() == "ready\n"
        with printing(sear, subject, "-z", "--call-graph", "dwarf,none") as top:
            wait_for_table(top, lambda table: "first_phase" in table)
            subject.send_signal(signal.SIGUSR1)
            table = wait_for_table(top, lambda table: share(table, "second_phase") > 95)
            assert share(table, "main") > 95


def test_zeroing_shows_only_new_samples(sear, subject):
    with printing(sear, subject, "-z") as top:
        wait_for_table(top, lambda table: "first_phase" in table)
        subject.send_signal(signal.SIGUSR1)
        wait_for_table(top, lambda table: "second_phase" in table)
        assert "first_phase" not in wait_for_table(top, lambda table: "second_phase" in table)


@pytest.mark.parametrize("flags, wanted", [
    (["-g"], r"(?s)% +0\.\d\d%  subject +\[\.\] work\n.*---work\n +\|?.*first_phase"),
    (["--call-graph", "dwarf,4096,flat,callee", "--no-children"], r"first_phase\n +work\n +main\n"),
    (["--hierarchy"], r"% +subject *\n +[\d.]+% +\[\.\] first_phase"),
    (["--sort", "pid,sym"], r"% +\d+:subject +\[\.\] first_phase"),
    (["-g", "--call-graph", "none", "-E", "2"], r"-\n\n[^\n]+%[^\n]+\n[^\n]+%[^\n]+\n+$"),
    (["--symbols", "first_phase", "--percentage", "relative"], r"100\.00%  subject"),
])
def test_flags_shape_the_table(sear, subject, flags, wanted):
    with printing(sear, subject, *flags) as top:
        assert re.search(wanted, wait_for_table(top, lambda table: "subject" in table or "first_phase" in table))


@pytest.mark.parametrize("flags", [["-U"], ["--comms", "another"], ["--dsos", "libnone.so"]])
def test_filters_leave_rows_out(sear, subject, flags):
    with printing(sear, subject, *flags) as top:
        assert "first_phase" not in wait_for_table(top, lambda table: not re.search(r" 0 irqs", table))


@pytest.mark.parametrize("ending", ["q", "SIGINT", "SIGTERM", "SIGKILL", "target", "reader"])
def test_it_ends_and_leaves_no_process_and_no_recording(sear, subject, scratch, ending):
    with printing(sear, subject) as top:
        assert any("PerfTop" in line for line in top.stdout)
        [recorder] = children_of(top.pid)
        if ending == "q":
            top.stdin.write("q")
            top.stdin.flush()
        elif ending == "target":
            subject.kill()
        elif ending == "reader":
            top.stdout.close()
        else:
            top.send_signal(getattr(signal, ending))
        assert top.wait(30) == (-signal.SIGKILL if ending == "SIGKILL" else 0)
        wait_for_end(recorder)
        assert ("has ended" in top.stderr.read()) == (ending == "target")
    assert {path.name for path in scratch.iterdir()} <= {".cache"}


def test_lost_samples_are_counted(sear, subject):
    with printing(sear, subject, "-m", "1") as top:
        wait_for_table(top, lambda table: "first_phase" in table)
        [recorder] = children_of(top.pid)
        os.kill(recorder, signal.SIGSTOP)
        tables = []
        wait_for_table(top, lambda table: tables.append(table) or len(tables) == 5)
        os.kill(recorder, signal.SIGCONT)
        wait_for_table(top, lambda table: re.search(r"lost: [1-9]\d*/[1-9]", table))


def test_the_death_of_the_recorder_is_a_failure(sear, subject):
    with printing(sear, subject) as top:
        assert any("PerfTop" in line for line in top.stdout)
        os.kill(children_of(top.pid)[0], signal.SIGKILL)
        assert top.wait(30) == 1
        assert "the recorder was ended by a signal" in top.stderr.read()


@pytest.mark.parametrize("flags, message", [
    (["-e", "no-such-event"], "no-such-event"),
    (["-d", "soon"], "'soon' is not a delay"),
    (["--sort", "nonsense"], "nonsense"),
    (["--overwrite"], "does not support perf's --overwrite"),
    (["ls"], "top starts no command"),
])
def test_mistakes_are_named(sear, subject, flags, message):
    assert message in sear.fails("top", "-p", subject.pid, *flags)


def test_an_ordinary_user_without_a_target_is_told_what_would_work(sear):
    if os.geteuid() != 0 or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("it takes root to become a user with no rights, and a kernel that refuses that user whole CPUs")
    need("setpriv")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        message = Tool(Path(shutil.which("setpriv"))).fails(
            "--reuid=65534", "--regid=65534", "--clear-groups", shutil.copy(sear.path, folder), "top",
            env={"HOME": folder})
    assert "sear top -p PID" in message


def test_the_screen_follows_a_change_of_hot_function_unless_paused(sear, subject):
    with Terminal(sear.path, "top", "-p", subject.pid, *FAST) as screen:
        text = screen.wait_until(lambda text: share(text, "first_phase") > 80)
        assert re.search(r"cpu-clock.* \d+/s, 0 lost", text.splitlines()[0])
        screen.press("p")
        paused = screen.wait_for("paused")
        subject.send_signal(signal.SIGUSR1)
        time.sleep(1)
        assert screen.text() == paused
        screen.press("p")
        screen.wait_until(lambda text: share(text, "second_phase") > 60 and "first_phase" in text)
        screen.press("z")
        screen.wait_gone("first_phase")
        screen.press("U")
        screen.wait_gone("second_phase")
        screen.press("h")
        screen.wait_for("Keys")
        screen.press("Escape")
        [recorder] = children_of(screen.pid)
        screen.wait_gone("Keys")
        screen.press("q")
        assert screen.wait_exit() == 0
        assert not is_running(recorder)


def test_a_live_function_is_annotated_and_its_shares_follow_the_samples(sear, subject):
    need("objdump")
    with Terminal(sear.path, "top", "-p", subject.pid, "-z", *FAST) as screen:
        screen.wait_selected("first_phase")
        screen.press("a")
        screen.wait_for("sink += 3")
        hot_line = re.compile(r"(?m)^ *[1-9]\d+\.\d\d\b")
        screen.wait_for(hot_line)
        subject.send_signal(signal.SIGUSR1)
        screen.wait_until(lambda text: "sink += 3" in text and not hot_line.search(text))
        screen.press("q")
        screen.wait_for("second_phase")


def test_the_flame_graph_follows_the_samples_and_keeps_its_zoom(sear, subject):
    with Terminal(sear.path, "top", "-p", subject.pid, "-g", "-z", "--no-children", *FAST) as screen:
        screen.wait_selected("first_phase")
        screen.press("f", "Up", "Enter", "/", "s", "e", "c", "o", "n", "d", "Enter")
        screen.wait_for(" 0.00% match /second/")
        subject.send_signal(signal.SIGUSR1)
        text = screen.wait_until(lambda text: "second_phase" in text and "first_phase" not in text)
        assert " 0.00% match" not in text and ">work" in text
        screen.resize(120, 24)
        screen.press("p")
        screen.wait_for("paused")
        screen.press("p", "U", "K")
        screen.wait_for("Flame graph: 0 samples")
        screen.press("End", "Tab", "Enter", "Left", "n", "U")
        screen.wait_for("second_phase")
        screen.wait_for(">work")
        screen.press("/", "Enter", "Escape", "h")  # with no zoom to reset, Escape would leave
        screen.wait_for("Flame graph keys")
        screen.press("x")
        screen.press("q")
        screen.wait_for("Shared Object")


def test_code_that_a_jit_compiles_later_is_named(sear):
    with running(build("jit", "-O1", PROGRAMS / "top_jit.c")) as jit:
        try:
            assert jit.stdout.readline() == "ready\n"
            with printing(sear, jit, "-z") as top:
                for name in ["first_code", "later_code", "replacing_code"]:
                    wait_for_table(top, lambda table: share(table, name) > 80)
                    jit.send_signal(signal.SIGUSR1)
        finally:
            Path(f"/tmp/perf-{jit.pid}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("ending", ["C-c", "target"])
def test_the_screen_ends_from_within_the_flame_graph(sear, subject, ending):
    with Terminal(sear.path, "top", "-p", subject.pid, "-g", *FAST) as screen:
        screen.wait_for("first_phase")
        screen.press("f")
        screen.wait_gone("Shared Object")
        screen.wait_for("work")
        if ending == "target":
            subject.kill()
        else:
            screen.press(ending)
        assert screen.wait_exit() == 0
        assert screen.ask("alternate_on") == "0"
