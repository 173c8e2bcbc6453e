"""How often `diff --significance` flags an unchanged program, and how often it finds a function made 20% slower."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

BENCH = Path(__file__).resolve().parent
PAIRS = 100
SLOWER_PAIRS = 20
MOST_ALARMS = 10
RATE = "25000"


def record(sear: Path, path: Path, *command: str | Path) -> Path:
    subprocess.run([sear, "record", "-q", "-e", "cpu-clock", "-F", RATE, "-o", path, "--", *command], check=True,
                   stdout=subprocess.DEVNULL)
    return path


def flagged(sear: Path, old: Path, new: Path) -> dict[str, str]:
    """The verdict on each function that is said to have changed."""
    table = subprocess.check_output([sear, "diff", "--significance", "-q", "-t", "\t", old, new], text=True)
    rows = ([cell.strip() for cell in line.split("\t")] for line in table.splitlines())
    return {row[-1][4:]: row[4] for row in rows if row[4] in ("MORE", "LESS")}


def repeated(*command: str | Path) -> tuple[str | Path, ...]:
    return ("sh", "-c", 'for i in $(seq 10); do "$@"; done', "sh", *command)


def print_alarms(sear: Path, folder: Path, title: str, *command: str | Path) -> None:
    """Each recording is compared with the next."""
    recordings = [record(sear, folder / f"{index}.data", *command) for index in range(PAIRS + 1)]
    alarms = sum(bool(flagged(sear, *pair)) for pair in itertools.pairwise(recordings))
    print(f"  {title}, unchanged: something is flagged in {alarms} of {PAIRS} pairs, "
          f"{'within' if alarms <= MOST_ALARMS else 'OVER'} the target of {MOST_ALARMS}", flush=True)


def print_finds(sear: Path, folder: Path, title: str, command: Callable[[str], Sequence[str | Path]],
                slower: int = 20) -> None:
    results = [flagged(sear, record(sear, folder / "old.data", *command("100")),
                       record(sear, folder / "new.data", *command(str(100 + slower)))) for _ in range(SLOWER_PAIRS)]
    found = sum(result.pop("mix_bits", None) == "MORE" for result in results)
    print(f"  {title}, one function {slower}% slower: it is flagged in {found} of {SLOWER_PAIRS} pairs, "
          f"and another in {sum(map(bool, results))}", flush=True)


def print_trials(sear: Path) -> None:
    print("\n`diff --significance`:")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["gcc", "-O2", "-o", folder / "four_loops", BENCH / "four_loops.c"], check=True)
        subprocess.run(["g++", "-O2", "-pthread", "-o", folder / "stl_mix", BENCH / "stl_mix.cpp"], check=True)
        loops = folder / "four_loops"
        print_alarms(sear, folder, "four_loops", loops, "100")
        print_finds(sear, folder, "four_loops", lambda work: (loops, work))
        print_alarms(sear, folder, "stl_mix", folder / "stl_mix", "4")
        print_alarms(sear, folder, "in phases", loops, "100", "phases")
        print_finds(sear, folder, "in phases", lambda work: (loops, work, "phases"), slower=100)
        print_alarms(sear, folder, "ten runs in phases", *repeated(loops, "100", "phases"))
        print_finds(sear, folder, "ten runs in phases", lambda work: repeated(loops, work, "phases"))


if __name__ == "__main__":
    print_trials(Path(sys.argv[1]).resolve())
