"""How CPU time and peak memory grow with ten times the size, processes, mappings or distinct stacks.

For the size, the benchmark's recordings are repeated ten times. The others are synthetic, and their samples grow
tenfold along with the processes, mappings or stacks.
"""

import importlib
import os
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lengthen import lengthen

TESTS = Path(__file__).resolve().parent.parent / "tests/e2e"
COMMANDS = ("report --stdio", "script", "flame --folded")
MOST_TIME, MOST_MEMORY = 11, 2
REPEATS = 3
DEPTH, FUNCTIONS, FUNCTION_SIZE = 12, 4096, 16
START, SPACING, CODE_OFFSET = 0x10000000, 0x20000, 0x1000
SAMPLE, USER, CONTEXT_USER = 9, 2, 2**64 - 512


@dataclass
class Shape:
    samples: int = 20_000
    processes: int = 1
    mappings: int = 1
    stacks: int = 1000


SHAPES = {
    "processes": Shape(processes=2000),
    "mappings": Shape(mappings=2000),
    "stacks": Shape(stacks=2000),
}


def build_library(folder: Path) -> Path:
    source = folder / "functions.s"
    source.write_text("".join(f".type f{n}, %function\nf{n}: .zero {FUNCTION_SIZE}\n.size f{n}, {FUNCTION_SIZE}\n"
                              for n in range(FUNCTIONS)))
    subprocess.run(["cc", "-shared", "-nostdlib", "-Wl,-z,separate-code", "-o", folder / "lib.so", source], check=True)
    return folder / "lib.so"


def write_recording(path: Path, library: Path, shape: Shape) -> None:
    """In the pipe's format, to which samples can be appended."""
    recording = importlib.import_module("perfdata").Recording()
    recording.event("cycles", "ip tid time period callchain")
    for pid in range(1, shape.processes + 1):
        recording.comm(pid, "app")
        for mapping in range(shape.mappings):
            recording.mmap(pid, START + mapping * SPACING, SPACING, str(library), kind="mmap")
    draw = random.Random(1)
    stacks = [[START + CODE_OFFSET + FUNCTION_SIZE * draw.randrange(FUNCTIONS) + 8 for _ in range(DEPTH)]
              for _ in range(shape.stacks)]
    record = struct.Struct(f"<IHHQii{4 + DEPTH}Q")
    with open(path, "wb") as file:
        file.write(recording.pipe_bytes())
        for time in range(shape.samples):
            chain, pid = draw.choice(stacks), 1 + time % shape.processes
            if shape.mappings > 1:
                chain = [address + time % shape.mappings * SPACING for address in chain]
            file.write(record.pack(SAMPLE, USER, record.size, chain[0], pid, pid, 1000 * (time + 1), 1, DEPTH + 1,
                                   CONTEXT_USER, *chain))


def cost_of(command: list[str]) -> tuple[float, float]:
    """CPU seconds, and megabytes with mapped file pages. A child of this process would start with its peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        process = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", peak.name, *command],
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024


def print_rows(sear: Path, what: str, files: Sequence[Path], is_memory_judged: bool) -> None:
    for words in COMMANDS:
        (time, memory), (more_time, more_memory) = (
            min(cost_of([str(sear), *words.split(), "-i", str(file)]) for _ in range(REPEATS)) for file in files)
        holds = more_time <= MOST_TIME * time and (not is_memory_judged or more_memory <= MOST_MEMORY * memory)
        print(f"  {what:<10} {words:<15} {time:6.3f} to {more_time:6.3f} ({more_time / time:4.1f}x)  "
              f"{memory:4.0f} to {more_memory:4.0f} ({more_memory / memory:3.1f}x)  "
              f"{'within' if holds else 'OVER'} the target", flush=True)


def print_growth(sear: Path, recordings: Sequence[Path]) -> None:
    sys.path.append(str(TESTS))
    print("\nTen times as much (CPU seconds and peak megabytes):")
    with tempfile.TemporaryDirectory(dir=recordings[0].parent) as name:
        folder = Path(name)
        library, files = build_library(folder), (folder / "small.data", folder / "large.data")
        for recording in recordings:
            lengthen(recording, files[1], 10)
            print_rows(sear, recording.stem, (recording, files[1]), is_memory_judged=True)
        for what, small in SHAPES.items():
            large = replace(small, **{field: 10 * getattr(small, field) for field in ("samples", what)})
            for file, shape in zip(files, (small, large)):
                write_recording(file, library, shape)
            print_rows(sear, what, files, is_memory_judged=False)


if __name__ == "__main__":
    print_growth(Path(sys.argv[1]).resolve(), [Path(name) for name in sys.argv[2:]])
