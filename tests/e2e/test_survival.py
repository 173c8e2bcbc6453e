"""A recording outlives its recorder, its disk and its limits, and accounts for every sample."""

import fcntl
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import termios
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import THREAD_START, Tool, need
from test_record import EVERY_FAULT, leaves, pytestmark, samples_written, start, subject, wait_until  # noqa: F401
from test_switch_output import Session, folded, pieces

STACKS = ["--call-graph", "dwarf,1024", "-m", "8M"]


@contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def stepper(subject, pages):  # noqa: F811
    """A process that waits. Its `step` makes it touch that many pages."""
    with running(subject, "steps", pages) as process:
        process.step = lambda: process.stdin.write(b"x") and process.stdout.readline()
        process.stdout.readline()
        process.step()
        yield process


def whole_touches(sear, file="perf.data"):
    """The faults of touch_pages whose stacks reach the start of their thread."""
    return sum(count for stack, count in folded(sear, file).items()
               if re.search(f";(_start|{THREAD_START});(.*;)?touch_pages$", stack))


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()


@pytest.mark.parametrize("options", ["", "-z"])
def test_a_kill_and_a_copy_keep_every_sample_with_its_stack(sear, perf, subject, options):  # noqa: F811
    with stepper(subject, 500) as target:
        with start(sear, *EVERY_FAULT, *STACKS, *options.split(), "-p", target.pid) as recorder:
            target.step()
            wait_until(lambda: "touch_pages 500" in sear.run("flame", "--folded").stdout)
            shutil.copy("perf.data", "copy.data")
            recorder.kill()
        assert target.step()
    for file in "perf.data", "copy.data":
        assert whole_touches(sear, file) == 500
        sear("inject", "-i", file, "-o", "whole.data")
        assert perf("script", "-i", "whole.data", "-F", "ip,sym").count("touch_pages") == 500


def test_a_kill_keeps_python_frames_and_waits(sear):
    Path("nap.py").write_text("import time\ndef nap():\n    time.sleep(60)\nprint(flush=True)\nnap()\n")
    with running(sys.executable, "nap.py") as target:
        target.stdout.readline()
        with start(sear, "--off-cpu", "-z", "-p", target.pid) as recorder:
            wait_until(lambda: ";nap" in sear.run("flame", "--folded").stdout)
            recorder.kill()
    assert re.search(r";<module>.*;nap\b.*nanosleep", sear("flame", "--folded"))


def test_a_killed_perf_is_repaired(sear, perf, subject):  # noqa: F811
    with stepper(subject, 5000) as target:
        options = ["-q", "--no-bpf-event", "-o", "perf.data", "-m", 8]
        with running(perf.path, "record", *options, *EVERY_FAULT, "-p", target.pid) as recorder:
            wait_until(lambda: target.step() and Path("perf.data").exists() and os.path.getsize("perf.data") > 50000)
            recorder.kill()
    sear("inject", "-i", "perf.data", "-o", "whole.data")
    count = sear("script", "-F", "ip,sym").count("touch_pages")
    assert perf("script", "-i", "whole.data", "-F", "ip,sym").count("touch_pages") == count > 0


def test_a_command_runs_on_when_its_recorder_is_killed(sear, subject):  # noqa: F811
    with running(sear.path, "record", "-q", "-g", subject, "steps", 1) as recorder:
        recorder.stdout.readline()
        recorder.kill()
        recorder.wait()
        recorder.stdin.write(b"x")
        assert recorder.stdout.readline()


def on_small_disk(size, script):
    """Runs a shell script with a file system of that size at ./disk."""
    need("unshare")
    Path("disk").mkdir()
    private = Tool(Path("unshare"))
    words = ["-m" if os.geteuid() == 0 else "-rm", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={size} none disk"
    if private.run(*words, mount).returncode:
        pytest.skip("this user may not mount a file system")
    return private.run(*words, f"{mount} && {script}")


def test_a_full_disk_ends_the_recording_and_spares_the_target(sear, perf, subject):  # noqa: F811
    with running(subject, "touch", 10**10) as target:
        done = on_small_disk("600k", f"{sear.path} record -N -e page-faults:u -c 10 -g -p {target.pid} -o disk/data; "
                                     "echo $?; cp disk/data perf.data")
        assert state_of(target.pid)[0] in "RSD"
    assert done.stdout == "1\n" and "'disk/data': No space left on device" in done.stderr
    assert whole_touches(sear) == 10 * len(leaves(perf)) > 0


def test_a_disk_that_is_full_at_the_start_keeps_the_earlier_recordings(sear):
    done = on_small_disk("8k", f"cd disk; echo new >perf.data; echo old >perf.data.old; {sear.path} record -N true; "
                               "echo $?; cat *")
    assert done.stdout == "1\nnew\nold\n" and "No space left on device" in done.stderr


def test_a_closed_pipe_ends_the_recording_and_the_command(sear, subject):  # noqa: F811
    with subprocess.Popen([sear.path, "record", "-o", "-", "sh", "-c", f"echo $$ >pid; exec {subject} spin 60000"],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
        wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
        recorder.stdout.close()
        assert b"The program that was reading it has ended" in recorder.stderr.read()
    assert recorder.returncode == 1
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


@pytest.mark.parametrize("options", ["", "--overwrite"])
def test_a_size_limit_keeps_the_samples_that_found_room(sear, perf, subject, options):  # noqa: F811
    need("prlimit")
    message = Tool(Path("prlimit")).fails("--fsize=20000", sear.path, "record", "-N", *EVERY_FAULT, *STACKS,
                                          *options.split(), subject, "touch", 2000)
    assert "has the samples that found room" in message
    assert os.path.getsize("perf.data") > 19500
    assert len(leaves(perf)) == sum(folded(sear, "perf.data").values()) > 20


@pytest.mark.parametrize("has_reader", [False, True])
def test_a_recorder_whose_output_is_blocked_can_be_ended(sear, subject, has_reader):  # noqa: F811
    os.mkfifo("fifo")
    reader = os.open("fifo" if has_reader else os.devnull, os.O_RDONLY | os.O_NONBLOCK)
    with running(sear.path, "record", "-qo", "fifo", *EVERY_FAULT, *STACKS, subject, "touch", 5000) as recorder:
        if has_reader:
            wait_until(lambda: struct.unpack("i", fcntl.ioctl(reader, termios.FIONREAD, bytes(4)))[0] > 32000)
        else:
            wait_until(lambda: Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text())
        recorder.terminate()
        assert recorder.wait(timeout=60) == (1 if has_reader else -signal.SIGTERM)
    os.close(reader)


@pytest.mark.parametrize("options, change, message", [("", "rm perf.data", "was deleted while"),
                                                      ("--switch-output", "mv perf.data x", "was moved away while")])
def test_a_recording_that_is_taken_away_is_no_success(sear, options, change, message):
    script = f"while [ ! -e perf.data ]; do sleep 0.01; done; {change}"
    assert message in sear.fails("record", *options.split(), "sh", "-c", script)


def test_overwriting_refuses_a_size_that_it_would_never_reach(sear):
    assert "--max-size" in sear.fails("record", "--overwrite", "--max-size", "10K", "true")


def test_two_thousand_threads_are_each_sampled_once(sear, subject):  # noqa: F811
    with running(subject, "breed", 3, 2000) as target:
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 1000)
        with start(sear, "-q", *EVERY_FAULT, *STACKS, "-p", target.pid) as recorder:
            target.stdin.close()
            assert recorder.wait() == 0
    lines = sear("script", "-G", "-F", "tid,ip,sym").splitlines()
    assert Counter(Counter(line.split()[0] for line in lines if "touch_pages" in line).values()) == {3: 2000}
    assert whole_touches(sear) == 6000


def test_too_few_open_files_is_a_failed_start(sear, subject):  # noqa: F811
    need("prlimit")
    with running(subject, "breed", 1, 100) as target:
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 100)
        words = [sear.path, "record", "-q", *EVERY_FAULT, "-p", target.pid, "true"]
        assert "ulimit -Hn" in Tool(Path("prlimit")).fails("--nofile=64", *words)
        assert not Path("perf.data").exists()
        Tool(Path("prlimit"))("--nofile=64:", *words)


def test_a_target_is_followed_through_an_exec_to_its_end(sear, subject):  # noqa: F811
    with running("sh", "-c", f"echo; read line; exec {subject} touch 40") as target:
        target.stdout.readline()
        with start(sear, "-q", *EVERY_FAULT, *STACKS, "-p", target.pid) as recorder:
            target.stdin.close()
            assert recorder.wait() == 0
    assert whole_touches(sear) == 40


@pytest.mark.parametrize("options", ["-e page-faults:u", "-e page-faults:uS", "-e page-faults:u -s"])
def test_losses_at_the_very_end_are_counted_exactly(sear, subject, options):  # noqa: F811
    with stepper(subject, 5000) as target:
        with start(sear, *options.split(), "-c", 1, "-m", 1, "-p", target.pid) as recorder:
            faults_before = int(state_of(target.pid)[7])
            target.step()
            recorder.send_signal(signal.SIGSTOP)
            wait_until(lambda: state_of(recorder.pid)[0] == "T")
            target.step()
            faults = int(state_of(target.pid)[7]) - faults_before
            recorder.send_signal(signal.SIGINT)
            recorder.send_signal(signal.SIGCONT)
            message = recorder.communicate()[1]
    lost = int(re.search(r"(\d+) lost", message)[1])
    assert len(sear("script", "-F", "ip").splitlines()) == samples_written(message) == faults - lost
    report = sear.run("report", "--stdio")
    assert f"Total Lost Samples: {lost}\n" in report.stdout or f"lost {lost} records" in report.stderr


def test_max_size_ends_the_recording_with_a_whole_file(sear, perf, subject):  # noqa: F811
    done = sear.run("record", *EVERY_FAULT, *STACKS, "--max-size=200K", subject, "touch", 10**10)
    assert done.returncode == 0 and "size limit reached (200 KB)" in done.stderr
    size = int(re.search(r"data size +: (\d+)", perf("report", "--header-only"))[1])
    assert 200 << 10 <= size < 202 << 10
    assert len(leaves(perf)) == samples_written(done.stderr)


@pytest.mark.parametrize("options", ["--overwrite --tail-synthesize -e page-faults:u", "-z -e page-faults/overwrite/u"])
def test_overwrite_keeps_the_newest_samples_with_their_names(sear, perf, subject, options):  # noqa: F811
    shutil.copy(subject, "early")
    done = sear.run("record", *options.split(), "-c", 1, "--call-graph", "dwarf,1024", "-m", "4K",
                    "sh", "-c", f"./early touch 2000; {subject} touch {200 * os.cpu_count()}")
    stacks = folded(sear, "perf.data")
    assert not [stack for stack in stacks if stack.startswith("early")]
    touches = Counter(name for _, name in leaves(perf))["touch_pages"]
    assert whole_touches(sear) == touches
    assert 0 < samples_written(done.stderr) == sum(stacks.values()) < 4096 * os.cpu_count() / 64


def test_overwrite_writes_a_snapshot_for_each_signal(sear, subject):  # noqa: F811
    session = Session(sear, "--overwrite", *EVERY_FAULT, "--call-graph", "dwarf,1024", "-m", "4K",
                      subject, "steps", str(100 * os.cpu_count()))
    for _ in range(2):
        session.step()
        piece = session.switch()
        assert 0 < whole_touches(sear, piece) == sum(folded(sear, piece).values()) < 100 * os.cpu_count()
    session.end()
    assert whole_touches(sear, pieces()[2]) == 0


def test_an_event_can_be_exempt_from_overwriting(sear, perf, subject):  # noqa: F811
    sear("record", "--overwrite", "-e", "page-faults:u,minor-faults/no-overwrite/u", "-c", 1, "-m", "4K",
         subject, "touch", 500 * os.cpu_count())
    lines = perf("script", "-F", "event,ip,sym").splitlines()
    counts = Counter(line.split()[0][:4] for line in lines if "touch_pages" in line)
    assert counts["mino"] == 500 * os.cpu_count()
    assert 0 < counts["page"] <= 4096 * os.cpu_count() / 32


@pytest.mark.parametrize("words, complaint", [
    ("--max-size=5", "not a size"), ("--overwrite --switch-output=1M", "does not grow"),
    ("--overwrite -e {cs,faults}:S", "running counts"),
])
def test_what_cannot_be_bounded_is_refused(sear, words, complaint):
    assert complaint in sear.fails("record", *words.split(), "true")
