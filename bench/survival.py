"""What is left of a recording after SIGKILL at a random moment, and after a full disk, for sear and for perf."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

KILLS, FULL_DISKS = 200, 20
LONGEST_LIFE = 0.6
LONG_LIFE, LONG_EVERY = 1.6, 20
SUBJECT = Path(__file__).resolve().parent.parent / "tests/programs/record_subject.c"
STACKS = ["--call-graph", "dwarf,1024"]
VARIANTS: Sequence[list[str]] = (STACKS, [*STACKS, "-z"], [], ["-z"])
# Runs the recorder with a small file system at ./disk, and keeps what it leaves there.
ON_SMALL_DISK = 'mount -t tmpfs -o size=$0 none disk || exit 99; "$@"; status=$?; cp disk/perf.data .; exit $status'


def samples_read(reader: Path, has_stacks: bool) -> list[float] | None:
    """The times of the samples that have their name, and their caller if there are stacks. None if it is refused."""
    done = subprocess.run([reader, "script", "-i", "perf.data", "-F", "time,ip,sym"], capture_output=True,
                          errors="replace", check=False)
    samples = done.stdout.split("\n\n" if has_stacks else "\n")
    return None if done.returncode else [float(sample.partition(":")[0]) for sample in samples
                                         if " spin" in sample and (" main" in sample or not has_stacks)]


def record_line(tool: Path, options: Sequence[str], target: int, output: str) -> list[str]:
    return [str(tool), "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-k", "monotonic", *options,
            "-p", str(target), "-o", output]


def score(tally: Counter[str], tool: Path, perf: Path, options: Sequence[str]) -> list[float]:
    has_stacks = "--call-graph" in options
    times = samples_read(tool, has_stacks)
    tally["readable"] += times is not None
    tally["read by perf"] += (times if tool == perf else samples_read(perf, has_stacks)) is not None
    Path("perf.data").unlink()
    return times or []


def kill_trial(tally: Counter[str], line: list[str], life: float) -> float:
    """The life is counted from when the file appears. Returns the time of the kill."""
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as recorder:
        while not os.path.exists("perf.data") and recorder.poll() is None:
            time.sleep(0.001)
        time.sleep(life)
        killed_at = time.monotonic()
        recorder.kill()
    tally["killed"] += recorder.returncode == -signal.SIGKILL
    return killed_at


def print_kills(tool: Path, perf: Path, target: int, count: int) -> None:
    tally: Counter[str] = Counter()
    chance, gaps = random.Random(1), []
    for trial in range(count):
        is_long = trial % LONG_EVERY < len(VARIANTS) and trial // LONG_EVERY % 2 == 0
        life = chance.uniform(1, LONG_LIFE) if is_long else chance.random() ** 2 * LONGEST_LIFE
        options = VARIANTS[trial % len(VARIANTS)]
        killed_at = kill_trial(tally, record_line(tool, ["-F", "999", *options], target, "perf.data"), life)
        times = score(tally, tool, perf, options)
        if is_long:
            gaps.append(killed_at - max(times, default=0))
    recent = [gap for gap in gaps if gap < 1]
    print(f"  {tool.name:<10} {tally['readable']} of {tally['killed']} readable, {tally['read by perf']} by perf; "
          f"{len(recent)} of {len(gaps)} longer runs have named samples from their last second"
          + (f" (at worst {max(recent):.2f} s are missing)" if recent else ""), flush=True)


def print_full_disks(tool: Path, perf: Path, target: int, count: int) -> None:
    tally: Counter[str] = Counter()
    chance = random.Random(2)
    for _ in range(count):
        line = record_line(tool, ["-F", "10000", *STACKS], target, "disk/perf.data")
        done = subprocess.run(["unshare", "-m" if os.geteuid() == 0 else "-rm", "sh", "-c", ON_SMALL_DISK,
                               f"{chance.randrange(64, 512)}k", *line], capture_output=True, text=True, check=False)
        if done.returncode == 99:
            print(f"  skipped: {done.stderr.strip()}")
            return
        tally["told"] += done.returncode != 0 and "No space left" in done.stderr
        tally["named"] += bool(score(tally, tool, perf, STACKS))
    print(f"  {tool.name:<10} {tally['readable']} of {count} readable, {tally['read by perf']} by perf, "
          f"{tally['named']} with named stacks; {tally['told']} said why and failed", flush=True)


def print_trials(sear: Path, perf: Path, kills: int = KILLS, full_disks: int = FULL_DISKS) -> None:
    earlier = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.mkdir("disk")
        subprocess.run(["gcc", "-O2", "-fno-optimize-sibling-calls", "-pthread", "-o", "subject", SUBJECT], check=True)
        with subprocess.Popen(["./subject", "spin", "3600000"]) as target:
            try:
                print("\nSIGKILL at a random moment:")
                for tool in sear, perf:
                    print_kills(tool, perf, target.pid, kills)
                print("A full disk:")
                for tool in sear, perf:
                    print_full_disks(tool, perf, target.pid, full_disks)
            finally:
                target.kill()
                os.chdir(earlier)


if __name__ == "__main__":
    print_trials(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), *map(int, sys.argv[3:]))
