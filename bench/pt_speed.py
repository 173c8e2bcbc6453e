"""The time to decode one Intel PT buffer of 50 million instructions, beside perf's, and whether the output agrees."""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

INSTRUCTIONS = 50_000_000
TARGET = 3
COMMANDS = ("script --itrace=b", "report --stdio", "report --stdio --itrace=i100us", "report --stdio --itrace=b")
TESTS = Path(__file__).resolve().parent.parent / "tests/e2e"


def digest_of(command: list[str]) -> str:
    """Of the output without comments. perf leaves rows of equal weight in no stated order, so a report's are sorted."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        if command[1] == "script":
            return hashlib.file_digest(process.stdout, "md5").hexdigest()  # type: ignore[arg-type]
        return hashlib.md5(b"".join(sorted(line for line in process.stdout if not line.startswith(b"# (")))).hexdigest()


def cost_of(command: list[str]) -> tuple[float, float]:
    """Seconds on the clock and on the processors."""
    started, before = time.perf_counter(), os.times()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    after = os.times()
    return (time.perf_counter() - started,
            after.children_user + after.children_system - before.children_user - before.children_system)


def print_times(sear: Path, perf: Path) -> None:
    print(f"\nIntel PT, {INSTRUCTIONS:,} instructions in one buffer (seconds, and CPU seconds):")
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/perf.data"
        subprocess.run([sys.executable, TESTS / "intel_pt.py", str(INSTRUCTIONS), file], check=True)
        for words in COMMANDS:
            ours, theirs = ([str(tool), *words.split(), "-i", file] for tool in (sear, perf))
            agrees = digest_of(ours) == digest_of(theirs)
            (our_time, our_cpu), (their_time, their_cpu) = cost_of(ours), cost_of(theirs)
            ratio = their_time / our_time
            print(f"  {words:<32} perf {their_time:6.2f} ({their_cpu:5.2f})  sear {our_time:5.2f} ({our_cpu:5.2f})  "
                  f"{ratio:5.1f} times, {'within' if ratio >= TARGET else 'UNDER'} the target of {TARGET}; "
                  f"{'equal' if agrees else 'DIFFERENT'} output", flush=True)


if __name__ == "__main__":
    print_times(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
