"""How soon `report` shows its first screen, beside `report --stdio`, and how soon it answers keys with 100,000 rows."""

import os
import pty
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROUNDS = 3
ROWS = 100_000
FIRST_SCREEN_TARGET = 1.2
KEY_TARGET_MS = 30
QUIET_SECONDS = 0.05
# Each of these changes the screen that the one before it leaves.
KEYS = [("Down", "\x1bOB"), ("PgDn", "\x1b[6~"), ("End", "\x1bOF"), ("Home", "\x1bOH"), ("Enter", "\r"), ("e", "e"),
        ("C", "C"), ("E", "E"), ("C", "C"), ("/", "/"), ("a letter of a filter", "7"), ("Backspace", "\x7f"),
        ("Enter", "\r"), ("?", "?"), ("q, in the help", "q")]
REBUILDING_KEYS = [("d", "d"), ("Left", "\x1bOD"), ("t", "t"), ("Left", "\x1bOD"), ("S", "S"), ("Left", "\x1bOD"),
                   ("r", "r"), ("r", "r"), ("o", "o"), ("o", "o"), ("H", "H"), ("H", "H")]
# By their places in the menu. The last one brings back the first screen.
SORT_KEYS = [(f"sort by {order}", "s" + "\x1bOB" * place + "\r")
             for order, place in [("sym", 1), ("pid,dso,sym", 3), ("cpu", 7), ("comm,dso,sym", 0)]]


@contextmanager
def screen(sear: Path, recording: Path) -> Iterator[int]:
    """The far end of a terminal, from the moment at which its first screen arrives."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "LINES": "50", "COLUMNS": "160"}
    with subprocess.Popen([sear, "report", "-i", recording], stdin=theirs, stdout=theirs, stderr=theirs,
                          env=environment) as process:
        os.close(theirs)
        try:
            shown = b""
            while b"Samples: " not in shown:
                shown += os.read(ours, 65536)
            yield ours
        finally:
            process.terminate()
    os.close(ours)


def first_screen_seconds(sear: Path, recording: Path) -> float:
    started = time.perf_counter()
    with screen(sear, recording):
        return time.perf_counter() - started


def stdio_seconds(sear: Path, recording: Path) -> float:
    started = time.perf_counter()
    subprocess.run([sear, "report", "--stdio", "-i", recording], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                   check=True)
    return time.perf_counter() - started


def drain(terminal: int) -> float:
    """Returns the time of the last byte before a silence."""
    last = time.perf_counter()
    while select.select([terminal], [], [], QUIET_SECONDS)[0]:
        os.read(terminal, 65536)
        last = time.perf_counter()
    return last


def answer_ms(terminal: int, sequence: str) -> float:
    """Of a way through the sort menu, only the last key is timed."""
    if sequence.startswith("s"):
        os.write(terminal, sequence[:-1].encode())
        drain(terminal)
        sequence = sequence[-1]
    started = time.perf_counter()
    os.write(terminal, sequence.encode())
    if not select.select([terminal], [], [], 10)[0]:
        sys.exit(f"bench: the screen did not answer {sequence!r}")
    return (drain(terminal) - started) * 1000


def write_many_rows(path: Path) -> None:
    """A recording of one process, with a sample in each of ROWS functions that a perf map names, under 50 callers."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/e2e"))
    perfdata = __import__("perfdata")
    pid, base = os.getpid(), 0x10000000
    recording = perfdata.Recording()
    event = recording.event("cycles", "ip tid time period callchain")
    recording.comm(pid, "many")
    recording.mmap(pid, base, 16 * ROWS, "//anon")
    for row in range(ROWS):
        chain = [base + 16 * function + 4 for function in (row, 1 + row % 50, 0)]
        recording.sample(event, ip=chain[0], pid=pid, tid=pid, time=1 + row, period=1000 + row % 977,
                         callchain=[perfdata.CONTEXT_USER, *chain])
    recording.write(path)
    perf_map().write_text("".join(f"{base + 16 * row:x} 10 some::place::function_{row}\n" for row in range(ROWS)))


def perf_map() -> Path:
    return Path(f"/tmp/perf-{os.getpid()}.map")


def print_key_times(sear: Path) -> None:
    keys = KEYS + REBUILDING_KEYS + SORT_KEYS
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "rows.data"
        write_many_rows(recording)
        try:
            with screen(sear, recording) as terminal:
                drain(terminal)
                rounds = [[answer_ms(terminal, sequence) for _, sequence in keys] for _ in range(ROUNDS)]
        finally:
            perf_map().unlink()
    print(f"Keys with {ROWS:,} rows, median of {ROUNDS} presses, against a target of {KEY_TARGET_MS} ms:")
    for (name, _), times in zip(keys, zip(*rounds)):
        median = statistics.median(times)
        print(f"  {name:<24} {median:6.1f} ms{'' if median <= KEY_TARGET_MS else '  OVER'}")


def print_times(sear: Path, recording: Path) -> None:
    rounds = [(stdio_seconds(sear, recording), first_screen_seconds(sear, recording)) for _ in range(ROUNDS)]
    stdio, first = (statistics.median(times) for times in zip(*rounds))
    print(f"\nThe first screen of {recording.name}: {first:.2f} s, {first / stdio:.2f} times the {stdio:.2f} s of "
          f"--stdio: {'within' if first / stdio <= FIRST_SCREEN_TARGET else 'OVER'} the target of "
          f"{FIRST_SCREEN_TARGET}")
    print_key_times(sear)


if __name__ == "__main__":
    print_times(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
