"""What recording costs a Python program beside py-spy, and how true its shares are when functions switch fast."""

import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

SUBJECT = Path(__file__).resolve().parent.parent / "tests/programs/python_subject.py"
PYTHON = os.environ.get("PYTHON", sys.executable)
SWITCHES = 100
PEER_ROUNDS = 3
BATCHES = 9
GAP_ROUNDS = 7
GAP_SECONDS = 0.4
RATE = "1000"
SLOWDOWN_TARGET = 0.05
ERROR_TARGET = 3
ACCURACY_SECONDS = 3


def run_subject(profiler: Sequence[str | Path], scene: str, amount: float) -> dict[str, float]:
    """py-spy's status is not judged: it can fail to reap a program that it has profiled well."""
    done = subprocess.run([*profiler, PYTHON, SUBJECT, scene, str(amount)], check=False, capture_output=True, text=True)
    found = re.search(r"^\{.*\}$", done.stdout, re.MULTILINE)
    if not found:
        raise subprocess.CalledProcessError(done.returncode, done.args)
    figures: dict[str, float] = json.loads(found[0])
    return figures


def paired(profiler: Sequence[str | Path], scene: str, amount: float, rounds: int) -> list[tuple[float, float]]:
    """A figure with and without the profiler. The runs take turns, so that a busy spell slows them alike."""
    def figure(line: Sequence[str | Path]) -> float:
        return next(iter(run_subject(line, scene, amount).values()))
    return [(figure(profiler), figure([])) for _ in range(rounds)]


def slowdown(profiler: Sequence[str | Path], rounds: int) -> float:
    return statistics.median(ours / bare for ours, bare in paired(profiler, "fixed_work", BATCHES, rounds)) - 1


def switched_slowdown(record: Sequence[str | Path], pipe: Path) -> float:
    """Within one run the turns can be far shorter than the spells of a busy machine."""
    os.mkfifo(pipe)
    line = [*record, "--control", f"fifo:{pipe}", "--", "env", f"CONTROL={pipe}"]
    return run_subject(line, "switched_work", SWITCHES)["ratio"] - 1


def time_taken(profiler: Sequence[str | Path]) -> float:
    """It leaves out what the program loses to cold caches, but is steady where the processor's speed is not."""
    return statistics.median(ours - bare for ours, bare in paired(profiler, "gaps", GAP_SECONDS, GAP_ROUNDS))


def print_slowdowns(sear: Path, folder: Path) -> None:
    print(f"\nSlowdown of a Python program 24 frames deep at {RATE} Hz, and the time that interruptions take from it:")
    print(f"  (sear needs an idle CPU to be quick. The load is {os.getloadavg()[0]:.1f}.)")
    record: list[str | Path] = [sear, "record", "-N", "-g", "-F", RATE, "-o", folder / "perf.data"]
    ours = switched_slowdown(record, folder / "control")
    verdict = "within" if ours < SLOWDOWN_TARGET else "OVER"
    print(f"  sear              {ours:7.1%} {time_taken([*record, '--']):5.1%}: "
          f"{verdict} the target of {SLOWDOWN_TARGET:.0%}")
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    print(f"  sear on one CPU   {'':7} {time_taken([*one_cpu, *record, '--']):5.1%}")
    print(f"  sear --no-python  {'':7} {time_taken([*record, '--no-python', '--']):5.1%}")
    if not shutil.which("py-spy"):
        print("py-spy is not on PATH, so its row is left out. conda-forge and PyPI have it.")
        return
    theirs = slowdown(["py-spy", "record", "--native", "-r", RATE, "-f", "raw", "-o", folder / "spy.txt", "--"],
                      PEER_ROUNDS)
    print(f"  py-spy --native   {theirs:7.1%}: sear's is {'within' if ours <= theirs / 3 else 'OVER'} a third of that")


@contextlib.contextmanager
def rivals(count: int) -> Iterator[None]:
    running = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for rival in running:
            rival.kill()
            rival.wait()


def errors(sear: Path, recording: Path, scene: str) -> tuple[float, float]:
    """The largest error of a share in points, and the percentage of stacks with a gap, which count against it."""
    spent = run_subject([sear, "record", "-N", "-g", "-o", recording, "--"], scene, ACCURACY_SECONDS)
    spent.pop("nap", None)  # Its time is the kernel's, which not every user may sample.
    folded = subprocess.check_output([sear, "flame", "--folded", "-i", recording], text=True, stderr=subprocess.DEVNULL)

    def weight(text: str) -> int:
        return sum(int(line.rpartition(" ")[2]) for line in folded.splitlines() if text in line)
    seen = {name: weight(f";{name} (") for name in spent}
    unknown = weight(";[python frames unknown]")
    total = sum(seen.values()) + unknown
    return 100 * max(abs(seen[name] / total - spent[name] / sum(spent.values())) for name in spent), \
        100 * unknown / total


def print_errors(sear: Path, folder: Path) -> None:
    print(f"\nLargest error of a share, with a switch every 100 µs, over {ACCURACY_SECONDS} s of CPU time:")
    for load, count in (("alone", 0), ("every core busy", len(os.sched_getaffinity(0)))):
        for scene in ("switching", "mixed"):
            with rivals(count):
                error, unknown = errors(sear, folder / "perf.data", scene)
            print(f"  {scene:<10} {load:<16} {error:4.1f} points, {unknown:4.1f}% unknown: "
                  f"{'within' if error <= ERROR_TARGET else 'OVER'} the target of {ERROR_TARGET}")


def print_figures(sear: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_slowdowns(sear, Path(folder))
        print_errors(sear, Path(folder))


if __name__ == "__main__":
    print_figures(Path(sys.argv[1]).resolve())
