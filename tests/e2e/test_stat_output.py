"""The output of stat has the shape of perf's: the same text in the same columns, whatever the figures."""

import json
import os
import pty
import re
import subprocess

import pytest

from support import need

EVENTS = "task-clock,faults,duration_time"
FORMATS = [(), ("-x,",), ("-j",)]


def mask_column(match):
    """Keeps where a right-aligned number ends, and how many decimals it has."""
    return ("9" + re.sub(r"\d", "9", match[1] or "")).rjust(len(match[0]))


def shape(text, is_aligned):
    """The text without what differs from run to run."""
    text = re.sub(r"[KMG]?/sec *", "/sec", text).replace("(null)", "")
    text = re.sub(r" *\( \+-.*", "", text)
    text = re.sub(r" +[\d.]+ (\+- [\d.]+ seconds|\(.*\) #+)", "9 runs", text)
    text = re.sub(r"(?m)^ +# (Table|Final)", r"# \1", text)
    text = re.sub(r" *\d+(\.\d+)?", mask_column, text)
    if not is_aligned:
        text = re.sub(r" +9", "9", text.replace(": ", ":"))
    return [line.rstrip() for line in text.splitlines()]


def output(tool, *args, **options):
    done = tool.run("stat", *args, **options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def assert_same_shape(sear, perf, form, *args):
    assert shape(output(sear, *form, *args), not form) == shape(output(perf, *form, *args), not form)


@pytest.fixture
def busy():
    """Starts processes that never rest, each under a name."""
    started = []

    def start(name=b"busy"):
        script = 'printf %s "$1" >/proc/$$/comm; echo; while :; do :; done'
        started.append(subprocess.Popen(["sh", "-c", script, "sh", name], stdout=subprocess.PIPE))
        started[-1].stdout.readline()
        return started[-1].pid

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("args", [
    ("-e", EVENTS, "true"),
    ("-e", "faults", "true"),
    ("-e", EVENTS, "-r", 3, "true"),
    ("-e", "task-clock,faults", "-I", 1000, "sleep", 0.05),
    ("-e", "task-clock,faults", "-I", 1000, "--summary", "sleep", 0.05),
    ("-e", "faults", "-I", 1000, "--summary", "--no-csv-summary", "sleep", 0.05),
])
def test_a_command_is_shown_as_perf_shows_it(sear, perf, form, args):
    assert_same_shape(sear, perf, form, *args)


@pytest.mark.parametrize("args", [("-n", "true"), ("-e", "faults", "-r", 3, "--table", "true")])
def test_the_footer_is_perfs(sear, perf, args):
    assert_same_shape(sear, perf, (), *args)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("duration", [("--timeout", 100), ("-I", 100, "--interval-count", 1)])
def test_threads_are_shown_as_perf_shows_them(sear, perf, busy, form, duration):
    assert_same_shape(sear, perf, form, "-e", "task-clock,faults", "--per-thread", "-p", busy(), *duration)


@pytest.mark.parametrize("form", FORMATS)
def test_an_event_of_several_pmus_is_one_row_in_its_unit(sear, perf, scratch, monkeypatch, form):
    """The PMUs have the software type, whose event 2 is the page fault."""
    files = {"type": 1, "format/event": "config:0-63", "events/heat": "event=2", "events/heat.unit": "Joules",
             "events/heat.scale": 0.5}
    for pmu in ("uncore_imc_0", "uncore_imc_1"):
        for name, content in files.items():
            path = scratch / "bus/event_source/devices" / pmu / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")
    monkeypatch.setenv("SYSFS_PATH", str(scratch))
    assert_same_shape(sear, perf, form, "-e", "heat,imc/heat/,uncore_imc/event=2/,faults", "true")


def test_the_heading_returns_as_often_as_in_perf(sear, perf, busy):
    args = ("-e", "faults", "-t", busy(), "-I", 5, "--interval-count", 30)
    ours, theirs = ([n for n, line in enumerate(output(tool, *args).splitlines()) if line.startswith("#")]
                    for tool in (sear, perf))
    assert ours[1] - ours[0] == theirs[1] - theirs[0]


def test_interval_clear_starts_each_interval_on_a_clean_screen(sear, busy):
    screen, terminal = pty.openpty()
    args = ["stat", "-e", "faults", "-t", str(busy()), "-I", "10", "--interval-count", "2", "--interval-clear"]
    subprocess.run([sear.path, *args], stderr=terminal, check=True)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert shown.count(b"\x1b[H\x1b[2J#           time") == 2


def test_a_hostile_thread_name_stays_in_its_field(sear, busy):
    pid = busy(b'a,"\\\x1b[2J\xff')
    args = ("-e", "faults", "--per-thread", "-p", pid, "--timeout", 100)
    assert json.loads(output(sear, "-j", *args))["thread"] == f'a,"\\\x1b[2J\xff-{pid}'
    assert output(sear, "-x,", *args).split(",")[3].startswith("faults")
    assert "\x1b" not in output(sear, *args)


def test_only_text_follows_the_locale(sear, scratch):
    need("localedef")
    if subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", scratch / "de_DE"], check=False).returncode:
        pytest.skip("the sources of locales are not installed")
    # glibc's newlocale leaks its copy of LOCPATH.
    german = {**os.environ, "LOCPATH": str(scratch), "LC_ALL": "de_DE", "ASAN_OPTIONS": "detect_leaks=0"}
    args = ("-e", "task-clock,duration_time", "true")
    assert re.search(r"\d,\d\d msec.*\n.*\d\.\d{3} ns", output(sear, *args, env=german))
    assert re.search(r" \d{4,} ns", output(sear, "--no-big-num", *args, env=german))
    assert re.match(r"\d+\.\d\d,msec,", output(sear, "-x,", *args, env=german))
    assert json.loads(output(sear, "-j", *args, env=german).splitlines()[0])["pcnt-running"] == 100
