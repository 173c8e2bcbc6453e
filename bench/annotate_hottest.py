"""The time of `annotate --stdio` on the hottest function of a recording, beside perf's, and whether they agree."""

import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

REPEATS = 5
ATTEMPTS = 5
TARGET = 10
PATIENCE_SECONDS = 15


def timed(command: Sequence[str | Path]) -> tuple[float, str]:
    started = time.perf_counter()
    text = subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, errors="replace",
                                   timeout=PATIENCE_SECONDS)
    return time.perf_counter() - started, text


def hot_functions(sear: Path, recording: Path) -> list[tuple[str, str]]:
    """The binary and the name of each. The kernel's are passed over, since they need a vmlinux."""
    _, text = timed([sear, "report", "--stdio", "-i", recording, "--no-children", "-g", "none", "-s", "dso,sym"])
    return re.findall(r"^ +[\d.]+% +(\S+) +\[\.\] (?!0x)(.*?) *$", text, re.MULTILINE)


def shares(text: str) -> list[tuple[str, str]]:
    return sorted(found for found in re.findall(r"^ +([\d.]+) : +([0-9a-f]+):", text, re.MULTILINE) if float(found[0]))


def compare(sear: Path, perf: Path, arguments: Sequence[str | Path]) -> str:
    theirs, their_text = timed([perf, *arguments])
    ours, our_text = min(timed([sear, *arguments]) for _ in range(REPEATS))
    agree = bool(shares(our_text)) and shares(our_text) == shares(their_text)
    return (f"perf {theirs:6.2f} s, sear {ours:6.3f} s, {theirs / ours:5.1f}x: "
            f"{'within' if theirs >= TARGET * ours else 'SHORT OF'} the target of {TARGET}x; "
            f"{'the same' if agree else 'DIFFERENT'} shares")


def print_times(sear: Path, perf: Path, recordings: Sequence[Path]) -> None:
    """perf crashes or hangs on some C++ functions, and then the next one is taken."""
    print("\n`annotate --stdio` of the hottest function:")
    for recording in recordings:
        for rank, (binary, name) in enumerate(hot_functions(sear, recording)[:ATTEMPTS], 1):
            try:
                verdict = compare(sear, perf, ["annotate", "--stdio", "-i", recording, "-d", binary, "-s", name])
            except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as failure:
                if failure.cmd[0] != perf:
                    raise
                outcome = "fails" if isinstance(failure, subprocess.CalledProcessError) else "does not finish"
                print(f"  {recording.stem:<10} function {rank}: perf {outcome}")
                continue
            print(f"  {recording.stem:<10} function {rank}: {verdict}", flush=True)
            break


if __name__ == "__main__":
    print_times(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
