"""Long output gets a pager and colour on a terminal, and nowhere else."""

import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import PROGRAMS, build, need
from terminal import Terminal

LONG = ["help", "record --help", "list", "report --stdio", "report --header-only", "report -D", "report --stats",
        "script", "annotate --stdio", "diff perf.data perf.data", "evlist -v", "buildid-list", "buildid-cache -l",
        "probe -x program -F", "probe -x program -L heavy"]
COLOURED = ["report --stdio", "annotate --stdio", "diff perf.data perf.data"]
SAVING = "cat >paged"


@pytest.fixture(scope="module")
def recorded(sear, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pager")
    program = build(folder / "program", "-O1", "-g", PROGRAMS / "two_to_one.c")
    sear("--buildid-dir", folder / ".debug", "record", "-qg", "-e", "cpu-clock:u", "-o", folder / "perf.data",
         "--", program, 30)
    return folder


@pytest.fixture(autouse=True)
def files(recorded, scratch):
    for name in ("perf.data", "program", ".debug"):
        (scratch / name).symlink_to(recorded / name)


def paged(sear, line, **variables):
    """What the pager gets, or None if none is started. Anything else must be less than a terminal buffers."""
    Path("paged").unlink(missing_ok=True)
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "PERF_PAGER": SAVING, **variables}
    subprocess.run([sear.path, *line.split()], stdin=subprocess.DEVNULL, stdout=terminal, env=environment, check=True,
                   timeout=60)
    os.close(terminal)
    os.close(screen)
    return Path("paged").read_text() if Path("paged").exists() else None


@pytest.mark.parametrize("line", LONG)
def test_the_pager_gets_what_a_pipe_would_and_a_pipe_gets_no_pager(sear, line):
    piped = sear(*line.split(), env={**os.environ, "TERM": "xterm", "PERF_PAGER": SAVING})
    assert piped and "\033" not in piped and not Path("paged").exists()
    assert paged(sear, line, NO_COLOR="1") == piped


@pytest.mark.parametrize("line", COLOURED)
def test_colour_passes_the_pager_unless_the_terminal_is_dumb(sear, line):
    assert "\033[31m" in paged(sear, line)
    assert "\033" not in paged(sear, line, TERM="dumb")


def test_the_configuration_turns_one_commands_pager_off_and_paginate_on_again(sear):
    sear("config", "pager.evlist=false")
    assert paged(sear, "evlist") is None
    assert paged(sear, "buildid-list") and paged(sear, "--paginate evlist")
    assert paged(sear, "--no-pager buildid-list") is None


def test_less_outlives_ctrl_c_and_messages_wait_for_its_end(sear, monkeypatch):
    need("less")
    for name in ("PERF_PAGER", "PAGER", "LESS"):
        monkeypatch.delenv(name, raising=False)
    with Terminal(sear.path, "script", "--header", "-S", "absent", height=8) as screen:
        screen.wait_for("captured on")
        screen.press("G")
        assert "no sample matches" not in screen.wait_for("(END)")
        os.kill(screen.pid, signal.SIGINT)
        screen.press("q")
        assert screen.wait_exit() == 0
        assert "no sample matches" in screen.text()


def test_ctrl_c_ends_sear_once_the_pager_has_gone(sear):
    stream = sear("record", "-qN", "-e", "cpu-clock:u", "-o", "-", "./program", text=False)
    screen, terminal = pty.openpty()
    with subprocess.Popen([sear.path, "script", "-i", "-", "-S", "absent"], stdin=subprocess.PIPE, stdout=terminal,
                          env={**os.environ, "PERF_PAGER": "sleep 0.1; touch gone"},
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as reader:
        reader.stdin.write(stream)
        reader.stdin.flush()
        deadline = time.monotonic() + 30
        while reader.poll() is None and time.monotonic() < deadline:
            if Path("gone").exists():
                reader.send_signal(signal.SIGINT)
            time.sleep(0.05)
    os.close(terminal)
    os.close(screen)
    assert reader.returncode == -signal.SIGINT
