"""sear compare, on commands whose costs differ by construction and by far. tests/view/compare_test.c has the
statistics, and bench/compare_trials.py the trials on a real machine."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import need

SMALL = "dd if=/dev/zero of=/dev/null bs=1M count=1"
LARGE = "dd if=/dev/zero of=/dev/null bs=33M count=1"


def metrics_of(text):
    return {metric["name"]: metric for metric in json.loads(text)["metrics"]}


def test_a_slower_command_is_called_slower_and_fails_the_limit(sear):
    done = sear.run("compare", "-r", 12, "--fail-above", "5%", "true", "sleep 0.1")
    assert done.returncode == 1
    assert "B is slower than A" in done.stdout and "above the limit of 5%" in done.stderr


def test_a_faster_command_passes_the_limit(sear):
    assert "B is faster than A" in sear("compare", "-r", 12, "--fail-above", "0%", "sleep 0.1", "true")


def test_peak_memory_is_the_commands_own_and_can_be_limited(sear):
    need("dd")
    done = sear.run("compare", "-r", 8, "--json", "--fail-above", "peak-memory=100%", SMALL, LARGE)
    memory = metrics_of(done.stdout)["peak-memory"]
    if memory["change"] == "unknown":
        pytest.skip("a sanitizer's memory hides that of a small command")
    assert done.returncode == 1
    assert memory["b"]["median"] - memory["a"]["median"] == pytest.approx(32 << 20, abs=1 << 20)
    assert memory["change"] == "more" and memory["low"] <= memory["ratio"] <= memory["high"]


def test_counters_are_compared_and_one_that_is_absent_is_no_error(sear):
    need("dd")
    metrics = metrics_of(sear("compare", "-r", 8, "--json", "-e", "task-clock,cycles", "true", LARGE))
    clock, cycles = (metric for name, metric in metrics.items() if name.startswith(("task-clock", "cycles")))
    assert clock["unit"] == "nanoseconds" and clock["b"]["median"] > clock["a"]["median"] > 0
    assert cycles["change"] != "unknown" or cycles["reason"]


def test_runs_come_in_pairs_of_either_order_after_their_preparation(sear):
    text = sear("compare", "--json", "-w", 2, "-r", 40, "--prepare", "printf p >>log",
                "printf a >>log", "printf b >>log")
    log = Path("log").read_text()
    assert len(log) == 4 * 42 and {log[i:i + 4] for i in range(0, len(log), 4)} == {"papb", "pbpa"}
    assert len(metrics_of(text)["wall-time"]["a"]["runs"]) == json.loads(text)["runs"] == 40


def test_a_time_budget_ends_the_runs_but_not_before_twelve(sear):
    assert json.loads(sear("compare", "--json", "--time", 1, "-w", 0, "sleep 0.05", "sleep 0.05"))["runs"] == 12


def test_commands_read_nothing_and_may_print_without_limit(sear):
    text = sear("compare", "-r", 7, "test -z \"$(cat)\"", "head -c 1000000 /dev/zero", input="not for them")
    assert "\0" not in text and "7 runs of each" in text


@pytest.mark.parametrize("command, words", [
    ("echo out; echo err >&2; exit 3", ["command B", "status 3", "out\n", "err\n"]),
    ("kill -KILL $$", ["was killed", "It printed nothing"]),
    ("no-such-program", ["status 127", "not found"])])
def test_a_failing_command_is_an_error_that_shows_its_output(sear, command, words):
    done = sear.run("compare", "true", command)
    assert (done.returncode, done.stdout) == (2, "")
    assert all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize("args, cause", [
    (["true"], "two commands"), (["-r", 3, "true", "true"], "too few"), (["--bogus"], "bogus"),
    (["--fail-above", "5", "true", "true"], "no limit"), (["--fail-above", "heat=5%", "true", "true"], "not compared"),
    (["-r", 9, "--time", 1, "true", "true"], "do not go together"),
    (["-e", "user_time", "true", "true"], "no counter")])
def test_a_wrong_command_line_has_the_status_of_an_error(sear, args, cause):
    done = sear.run("compare", *args)
    assert done.returncode == 2 and cause in done.stderr


def test_an_interruption_ends_the_command_and_gives_no_verdict(sear):
    command = "echo $$ >pid.new; mv pid.new pid; exec sleep 100"
    with subprocess.Popen([sear.path, "compare", command, command], stdout=subprocess.PIPE) as process:
        while not Path("pid").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60)[0] == b"" and process.returncode == 2
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
