"""What every part of the benchmark is given: the tools, and the recordings."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
STANDARD = ("stl-dwarf", "gcc-dwarf", "stl-fp", "stl-flat")
UNUSUAL = ("jvm-dwarf", "make-fp", "stl-zstd", "stl-pipe")


@dataclass
class Setting:
    sear: Path
    perf: Path
    folder: Path
    chosen: Sequence[str]
    in_markdown: bool

    def make(self, names: Sequence[str]) -> None:
        subprocess.run([BENCH / "make-recordings", self.folder, *names], check=True,
                       env={**os.environ, "PERF": str(self.perf)})

    def workload(self) -> Path:
        """The C++ program that most recordings are of."""
        self.make([])
        return self.folder / "stl_mix"

    def recordings(self, names: Sequence[str] = STANDARD) -> list[Path]:
        """Those of them that the user chose and that this machine can make. They are made on first use."""
        names = [name for name in names if name in self.chosen]
        self.make(names)
        return [file for name in names if (file := self.folder / f"{name}.data").exists()]

    def program(self, source: str) -> Path:
        """One of the benchmark's own C programs, built."""
        program = self.folder / Path(source).stem
        subprocess.run(["cc", "-O2", "-pthread", "-D_GNU_SOURCE", BENCH / source, "-o", program], check=True)
        return program
