"""Runs a command for its time and memory, or for its output."""

import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

REPEATS = 5

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak resident set of the largest process, mapped file pages included


def reading(recording: Path, *command: str | Path) -> Command:
    """The command with that input. A recording named for a pipe arrives through one."""
    if recording.stem.endswith("-pipe"):
        return ["sh", "-c", 'cat "$0" | "$@" -i -', recording, *command]
    return [*command, "-i", recording]


def bring_into_page_cache(file: Path) -> None:
    subprocess.run(["cat", file], check=True, stdout=subprocess.DEVNULL)


def cpu_seconds_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Command) -> Cost:
    """The output goes to /dev/null. A child of Python's would count Python's memory, so GNU time stands between."""
    with tempfile.NamedTemporaryFile("r") as usage:
        started, cpu_before = time.perf_counter(), cpu_seconds_so_far()
        subprocess.run(["/usr/bin/time", "-f", "%M", "-o", usage.name, *command], check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return Cost(time.perf_counter() - started, cpu_seconds_so_far() - cpu_before, int(usage.read()) / 1024)


def measure_within(seconds: float, command: Command) -> Cost | None:
    """None if it had to be stopped."""
    try:
        return measure(["timeout", "--signal=KILL", f"{seconds:.3f}", *command])
    except subprocess.CalledProcessError as failure:
        if failure.returncode != 128 + signal.SIGKILL:
            raise
        return None


def fastest(costs: Iterable[Cost]) -> Cost:
    return min(costs, key=lambda cost: cost.seconds)


def best_of(command: Command) -> Cost:
    return fastest(measure(command) for _ in range(REPEATS))


def text_of(command: Command) -> str:
    return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, errors="replace").stdout
