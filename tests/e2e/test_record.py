"""sear record, judged by what perf reads in its recordings."""

import os
import pty
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from support import PROGRAMS, Tool, build, need

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
EVERY_FAULT = ["-e", "page-faults:u", "-c", "1"]


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


pytestmark = pytest.mark.skipif(os.geteuid() != 0 and paranoid_level() > 2, reason="this user may not profile")


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    output = tmp_path_factory.mktemp("record") / "subject"
    return build(output, "-O2", "-fno-optimize-sibling-calls", "-pthread", PROGRAMS / "record_subject.c")


@pytest.fixture
def ordinary_user(sear, subject, monkeypatch):
    """Runs a shell line without privilege, in a folder that holds ./sear and ./subject."""
    if paranoid_level() != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    need("setpriv", "env")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(sear.path, folder)
        shutil.copy(subject, folder)
        monkeypatch.chdir(folder)
        prefix = NOBODY if os.geteuid() == 0 else []
        yield lambda line: Tool(Path("env")).run(f"HOME={folder}", *prefix, "sh", "-c", line)


def stacks(perf):
    """The function names of each sample in perf.data, leaf first."""
    text = perf("script", "-f", "-i", "perf.data", "-F", "ip,sym", "--no-inline")
    return [[line.split(None, 1)[1] for line in block.strip().splitlines()] for block in text.split("\n\n")
            if block.strip()]


def leaves(perf):
    """The thread and the function of each sample in perf.data."""
    lines = perf("script", "-f", "-i", "perf.data", "-G", "-F", "tid,ip,sym").splitlines()
    return [(int(line.split()[0]), line.split()[-1]) for line in lines]


def callers_of_spin(perf):
    return [stack[stack.index("spin") + 1:] for stack in stacks(perf) if "spin" in stack]


def samples_written(message):
    return int(re.search(r"wrote (\d+) sample", message)[1])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start(sear, *args):
    """A recorder that has begun to record."""
    recorder = subprocess.Popen([sear.path, "record", *map(str, args)], stderr=subprocess.PIPE, text=True)
    wait_until(Path("perf.data").exists)
    return recorder


def has_samples(perf):
    return "spin" in perf.run("script", "-i", "perf.data", "-F", "ip,sym").stdout


@pytest.mark.parametrize("reader", ["perf", "system_perf"])
@pytest.mark.parametrize("flags", ["", "--call-graph dwarf,2048", "--call-graph fp", "--raw-stacks", "-z", "-B"])
def test_perf_reads_every_sample(sear, subject, request, reader, flags):
    perf = request.getfixturevalue(reader)
    done = sear.run("record", *EVERY_FAULT, *flags.split(), subject, "touch", 50)
    names = Counter(name for _, name in leaves(perf))
    assert names["touch_pages"] == 50
    assert sum(names.values()) == samples_written(done.stderr)


def test_stacks_are_whole_without_frame_pointers_and_beyond_perfs_copy(sear, perf, subject):
    sear("record", "-g", subject, "deep", 100)
    callers = callers_of_spin(perf)
    assert callers and all(stack[:2] == ["under_20_kib", "main"] and stack[-1] == "_start" for stack in callers)


def test_a_stack_deeper_than_the_copy_ends_in_the_mark(sear, perf, subject):
    sear("record", "--call-graph", "dwarf,4096", subject, "deep", 100)
    callers = callers_of_spin(perf)
    assert callers and all(stack == ["under_20_kib", "[truncated]"] for stack in callers)


@pytest.mark.parametrize("flag, stored", [("-g", False), ("--raw-stacks", True)])
def test_only_raw_stacks_store_the_programs_memory(sear, perf, subject, flag, stored):
    sear("record", flag, subject, "spin", 50)
    assert ("STACK_USER" in perf("evlist", "-v", "-i", "perf.data")) == stored
    assert any("main" in stack for stack in callers_of_spin(perf))


def test_threads_and_children_are_followed(sear, perf, subject):
    sear("record", "-g", subject, "family", 50)
    assert {stack[0] for stack in callers_of_spin(perf)} == {"in_thread", "in_child"}


def test_no_inherit_leaves_them_out(sear, perf, subject):
    sear("record", "-i", *EVERY_FAULT, subject, "family", 10)
    assert len({tid for tid, _ in leaves(perf)}) == 1


def test_each_event_keeps_its_own_samples(sear, perf, subject):
    events = "page-faults/period=1/u,minor-faults/period=10/u"
    sear("record", "--call-graph", "dwarf,64", "-e", events, subject, "touch", 1000)
    lines = perf("script", "-i", "perf.data", "-G", "-F", "event,ip,sym").splitlines()
    counts = Counter(line.split("/")[0].strip() for line in lines if line.endswith("touch_pages"))
    assert counts["page-faults"] == 1000
    assert 100 - os.cpu_count() <= counts["minor-faults"] <= 101


def test_threads_born_while_attaching_are_sampled_exactly_once(sear, perf, subject):
    with subprocess.Popen([subject, "breed", "7"], stdin=subprocess.PIPE) as target:
        with start(sear, *EVERY_FAULT, "-m", "2M", "-p", target.pid) as recorder:
            target.stdin.close()
            recorder.communicate()
    assert recorder.returncode == 0
    faults = Counter(tid for tid, name in leaves(perf) if name == "touch_pages")
    assert Counter(faults.values()) == {7: 300}


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_a_command_only_sets_the_duration_and_the_target_lives_on(sear, perf, subject, flag):
    with subprocess.Popen([subject, "spin", "60000"]) as target:
        try:
            sear("record", "-g", flag, target.pid, "sleep", "0.3")
            assert target.poll() is None
        finally:
            target.kill()
    assert {tid for tid, _ in leaves(perf)} == {target.pid}
    assert {stack[0] for stack in callers_of_spin(perf)} == {"main"}


def test_samples_written_and_lost_add_up(sear, perf, subject):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
        pytest.skip("the kernel counts losses from 6.0 on")
    message = sear.run("record", *EVERY_FAULT, "-m", "8", subject, "overflow", 20000).stderr
    lost = int(re.search(r"(\d+) lost", message)[1])
    assert 20000 <= samples_written(message) + lost <= 20200  # starting the program takes some faults too
    assert re.findall(r"LOST_SAMPLES events: +(\d+)", perf("report", "-i", "perf.data", "--stats"))[-1] == str(lost)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_recording_and_the_command(sear, perf, subject, number):
    with start(sear, "-g", subject, "spin", 60000) as recorder:
        wait_until(lambda: has_samples(perf))
        recorder.send_signal(number)
        message = recorder.communicate()[1]
    assert recorder.returncode == 0
    samples = leaves(perf)
    assert len(samples) == samples_written(message)
    assert not Path(f"/proc/{samples[0][0]}").exists()


def test_ctrl_c_lets_the_command_end_in_its_own_way(sear, perf):
    script = "trap 'exit 5' INT; touch ready; while :; do :; done"
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(sear.path, [sear.path, "record", "-q", "sh", "-c", script])
    wait_until(Path("ready").exists)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5
    os.close(terminal)
    assert "sear" in perf("report", "-i", "perf.data", "--header-only")


def test_a_file_size_limit_ends_the_recording_and_leaves_it_readable(sear, perf, subject):
    need("prlimit")
    message = Tool(Path("prlimit")).fails("--fsize=300000", sear.path, "record", "-N", "-g", subject, "spin", 60000)
    assert "File too large" in message
    assert has_samples(perf)


def test_a_killed_recorder_leaves_samples_with_their_stacks(sear, perf, subject):
    with subprocess.Popen([subject, "spin", "60000"]) as target:
        try:
            with start(sear, "-g", "-p", target.pid) as recorder:
                wait_until(lambda: has_samples(perf))
                recorder.kill()
        finally:
            target.kill()
    assert {stack[0] for stack in callers_of_spin(perf)} == {"main"}


@pytest.mark.parametrize("line, status", [("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", 143)])
def test_the_status_is_the_commands(sear, line, status):
    done = sear.run("record", "-q", "sh", "-c", line)
    assert (done.returncode, done.stdout, done.stderr) == (status, "", "")


def test_the_command_starts_as_it_would_without_sear(sear):
    line = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; nice; ls /proc/self/fd"]
    assert sear("record", "-q", *line) == Tool(Path("env"))(*line)


def test_the_commands_output_stays_out_of_a_piped_recording(sear, perf, subject):
    done = sear.run("record", "-q", *EVERY_FAULT, "-o", "-", "sh", "-c", f"echo noise; {subject} touch 9", text=False)
    assert done.stderr == b"noise\n"
    assert perf("script", "-i", "-", input=done.stdout, text=False).count(b"touch_pages") == 9


def test_the_file_is_private_and_the_earlier_one_is_kept(sear):
    Path("perf.data").write_text("earlier")
    sear("record", "true")
    assert Path("perf.data").stat().st_mode & 0o777 == 0o600
    assert Path("perf.data.old").read_text() == "earlier"


@pytest.mark.parametrize("line, cause", [
    ("no-such-command", "command not found"),
    ("./perf.data", "Permission denied"),
    ("-e no-such-event touch ran", "no-such-event"),
    ("-p 2147483647 touch ran", "no process 2147483647"),
    ("-p 1,x touch ran", "not a list of process ids"),
    ("-C 60000 touch ran", "CPU 60000"),
    ("-C 3-1 touch ran", "not a list of CPUs"),
    ("-F 0 touch ran", "not a frequency"),
    ("-F 99 -c 5 touch ran", "-F and -c"),
    ("-F 2000000000 --strict-freq touch ran", "limit"),
    ("-m 0 touch ran", "not a buffer size"),
    ("--call-graph dwarf,70000 touch ran", "65528"),
    ("--call-graph guess touch ran", "guess"),
    ("--affin touch ran", "affinity"),
    ("-o missing/file touch ran", "missing/file"),
    ("-a cycles touch ran", "-e cycles"),
])
def test_a_failed_start_says_why_and_changes_nothing(sear, line, cause):
    files = {"perf.data": "current", "perf.data.old": "earlier"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert cause in sear.fails("record", *line.split())
    assert {path.name: path.read_text() for path in Path().iterdir() if path.name != ".cache"} == files


def test_an_option_after_the_command_is_the_commands_and_earns_a_hint(sear):
    done = sear.run("record", "echo", "-o", "my.data")
    assert done.stdout == "-o my.data\n"
    assert "sear record -o my.data" in done.stderr
    assert "sear record -o" not in sear.run("record", "--", "echo", "-o", "my.data").stderr


def test_an_ordinary_user_gets_whole_stacks_of_user_space(ordinary_user, perf):
    done = ordinary_user("./sear record -g ./subject spin 100")
    assert done.stderr.count("user space only") == 1
    assert {stack[-1] for stack in callers_of_spin(perf)} == {"_start"}


def test_little_locked_memory_shrinks_the_copy_and_says_so(ordinary_user, perf):
    done = ordinary_user("ulimit -l 64 && ./sear record -g -F 4000 ./subject spin 100")
    assert re.search(r"ulimit -l.*copying \d+ KiB", done.stderr)
    assert {stack[0] for stack in callers_of_spin(perf)} == {"main"}


def test_an_ordinary_user_is_told_which_level_allows_the_kernel(ordinary_user):
    done = ordinary_user("./sear record -e cpu-clock:k true")
    assert done.returncode != 0 and "kernel.perf_event_paranoid=1" in done.stderr
    assert not Path("perf.data").exists()


def test_a_thread_in_the_middle_of_an_exec_is_not_truncated(sear):
    sear("record", "-q", "-g", "-e", "page-faults", "-c", 1, "--", "sh", "-c", "/bin/true; /bin/true")
    in_exec = [line for line in sear("flame", "--folded").splitlines() if "load_elf_binary" in line]
    if not in_exec:
        pytest.skip("this user may not sample the kernel")
    assert not [line for line in in_exec if "[truncated]" in line]


@pytest.mark.parametrize("words, advice", [(["-g", "dwarf", "true"], "--call-graph dwarf"), (["absent"], "not found")])
def test_a_command_that_cannot_be_meant_gets_one_message(sear, words, advice):
    message = sear.fails("record", *words)
    assert advice in message
    assert message.count("sear: ") == 1
