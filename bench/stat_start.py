"""The time of `stat true`, which is all start-up, beside that of each perf at hand."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

ROUNDS = 101
TARGET = 0.25


def seconds_of(tool: Path) -> float:
    silence = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(tool, [str(tool), "stat", "true"], os.environ, file_actions=silence), 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), [tool, "stat", "true"])
    return time.perf_counter() - started


def median_times(tools: Sequence[Path]) -> list[float]:
    """The tools take turns, so that a busy spell slows them alike."""
    rounds = [[seconds_of(tool) for tool in tools] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds)]


def print_times(sear: Path, reference: Path) -> None:
    installed = shutil.which("perf")
    peers = [reference, *([Path(installed)] if installed else [])]
    ours, *theirs = median_times([sear, *peers])
    print(f"\n`stat true`, median of {ROUNDS} runs:")
    for peer, seconds in zip(peers, theirs):
        print(f"  {subprocess.check_output([peer, '--version'], text=True).strip():<24} {seconds * 1000:6.2f} ms")
    share = ours / min(theirs)
    print(f"  {'sear':<24} {ours * 1000:6.2f} ms, {share:.0%} of the faster perf's time: "
          f"{'within' if share <= TARGET else 'OVER'} the target of {TARGET:.0%}")


if __name__ == "__main__":
    print_times(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
