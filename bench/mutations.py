"""Damaged recordings and binaries through report, script and flame: none may crash or hang.

Give it a sear that was built with -DSEAR_SANITIZE=address,undefined. A mutation depends only on its number.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

COUNT = 20_000
SECONDS = 10
TESTS = Path(__file__).resolve().parent.parent / "tests"
RECORDINGS, BINARIES = ("file", "pipe", "spe", "pt"), ("elf", "go")
COMMANDS = ("report --stdio", "script", "flame -o -", "report --stdio --inline -s sym,srcline", "script -F +srcline")
EDGES = (0, 1, 7, 8, 0x7f, 0x80, 0xff, 0x7fff, 0xffff, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, 2**63, 2**64 - 1)
SANITIZER_STATUS = 99


def mutated(original: bytes, dice: random.Random) -> bytes:
    """Most changes keep the length, since any other moves every offset, and the file is refused at its header."""
    data = bytearray(original)
    for _ in range(dice.choice((1, 1, 2, 4, 16))):
        kind, width = dice.randrange(20), dice.choice((1, 2, 4, 8))
        place = dice.randrange(len(data)) // width * width
        old = int.from_bytes(data[place:place + width], "little")
        if kind == 0:
            del data[place + 1:dice.choice((len(data), place + 1 + width))]
        elif kind < 3:
            piece = original[dice.randrange(len(original)):][:8 * width]
            data[place:place + len(piece)] = piece
        else:
            new = dice.choice((dice.choice(EDGES), old ^ 1 << dice.randrange(8 * width), old + dice.randint(-16, 16)))
            data[place:place + width] = (new % 256**width).to_bytes(width, "little")
    return bytes(data)


def prepare(number: int, seeds: Path, case: Path) -> list[str]:
    """Writes a recording, and the root of the files that it names. Returns the command for them."""
    dice = random.Random(number)
    is_binary = number % 3 == 0
    kind = dice.choice(BINARIES if is_binary else [kind for kind in RECORDINGS if (seeds / "seeds" / kind).exists()])
    damaged = mutated(dice.choice(sorted((seeds / "seeds" / kind).iterdir())).read_bytes(), dice)
    (case / "perf.data").write_bytes((seeds / "tour.data").read_bytes() if is_binary else damaged)
    (case / "root/program").write_bytes(damaged if is_binary else (seeds / "root/program").read_bytes())
    return [*dice.choice(COMMANDS).split(), "--symfs", "root", "-i", "-" if kind == "pipe" else "perf.data"]


def outcome_of(sear: Path, command: list[str], case: Path) -> tuple[str, bytes]:
    options = f"exitcode={SANITIZER_STATUS}:print_stacktrace=1:max_allocation_size_mb=1024"
    environment = {**os.environ, "ASAN_OPTIONS": options, "UBSAN_OPTIONS": options, "HOME": os.devnull,
                   "XDG_CACHE_HOME": os.devnull, "DEBUGINFOD_URLS": ""}
    try:
        done = subprocess.run([sear, *command], cwd=case, env=environment, input=(case / "perf.data").read_bytes(),
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return "hung", b""
    is_refused = done.returncode == 1 and done.stderr.startswith(b"sear: ")
    return "read" if done.returncode == 0 else "refused" if is_refused else "crashed", done.stderr


def print_trials(sear: Path, kept: Path, count: int, first: int = 0) -> None:
    if b"__asan_init" not in sear.read_bytes():
        print(f"\n{sear} has no sanitizers, so only plain crashes and hangs will show.")
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        seeds, case = Path(folder), Path(folder, "case")
        subprocess.run([sys.executable, TESTS / "fuzz/seeds.py", sear, seeds], check=True,
                       env={**os.environ, "PYTHONPATH": str(TESTS / "e2e")})
        shutil.copytree(seeds / "root", case / "root")
        for number in range(first, first + count):
            command = prepare(number, seeds, case)
            outcome, messages = outcome_of(sear, command, case)
            outcomes[outcome] += 1
            if outcome in ("crashed", "hung"):
                copy = shutil.copytree(case, kept / str(number), dirs_exist_ok=True)
                (copy / "messages").write_bytes(messages)
                print(f"  {outcome}: cd {copy} && sear {' '.join(command)} <perf.data", flush=True)
    print(f"\n{count:,} mutations:", ", ".join(f"{outcomes[name]:,} {name}"
                                               for name in ("read", "refused", "crashed", "hung")))
    if outcomes["crashed"] or outcomes["hung"]:
        sys.exit(1)


if __name__ == "__main__":
    print_trials(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), *map(int, sys.argv[3:]))
