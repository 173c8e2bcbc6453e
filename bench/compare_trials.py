"""How often `compare` sees a change in an unchanged program, and in one that does a fifth more work."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

UNCHANGED_TRIALS, SLOWER_TRIALS, MOST_FALSE = 100, 10, 10
PROGRAM = """
#include <stdlib.h>
int main(int argc, char **argv)
{
    unsigned long state = argc;
    for (long left = atol(argv[1]); left > 0; left--)
        state = state * state + 12345;
    return state == 1;
}
"""


def compare(sear: Path, program: Path, runs: int, steps_of_a: int, steps_of_b: int) -> dict[str, str]:
    """What became of each metric."""
    commands = [f"{program} {steps}" for steps in (steps_of_a, steps_of_b)]
    text = subprocess.check_output([sear, "compare", "--json", "--runs", str(runs), *commands])
    return {metric["name"]: metric["change"] for metric in json.loads(text)["metrics"]}


def print_trials(sear: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "work")
        subprocess.run(["cc", "-O1", "-x", "c", "-o", program, "-"], input=PROGRAM, text=True, check=True)
        same = [compare(sear, program, 30, 3000000, 3000000) for _ in range(UNCHANGED_TRIALS)]
        slower = [compare(sear, program, 50, 15000000, 18000000) for _ in range(SLOWER_TRIALS)]
    false = sum(any(change in ("less", "more") for change in trial.values()) for trial in same)
    by_wall, by_cpu = (sum(trial[name] == "more" for trial in slower) for name in ("wall-time", "cpu-time"))
    print(f"\n`compare` of an unchanged program: something is flagged in {false} of {UNCHANGED_TRIALS}, "
          f"{'within' if false <= MOST_FALSE else 'OVER'} the target of {MOST_FALSE}")
    print(f"`compare` with a fifth more work: of {SLOWER_TRIALS}, {by_wall} flag wall time and {by_cpu} flag CPU time")


if __name__ == "__main__":
    print_trials(Path(sys.argv[1]).resolve())
