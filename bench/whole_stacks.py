"""The share of whole stacks in programs as the distribution ships them, for sear and for perf.

A stack is whole when its root is where a thread starts. That is judged from the root's name or place, in the same way
for both tools, and not from sear's mark: so a stack that stops short without the mark is found too.
"""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
AS_NOBODY = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
PERL = "my %seen; while (<>) { $seen{$_}++ for /(\\w\\w\\w)/g } print scalar(sort keys %seen)"
PROGRAMS = {
    "g++": ["g++", "-O2", "-c", "stl_mix.cpp", "-o", "/dev/null"],
    "sort": ["sort", "-o", "/dev/null", "words", "words"],
    "git": ["sh", "-c", "rm -rf r && git init -q r && cd r && for n in 1 2 3; do sed -n $n~2p ../words >$n; done && "
                        "git add . && git -c user.name=a -c user.email=a@b commit -qm words && git gc -q"],
    "xz": ["xz", "-T2", "-0", "-kc", "words"],
    "perl": ["perl", "-e", PERL, "words"],
}
THREAD_START = re.compile(r"_start|_dl_start_user|_*(GI_+)?clone3?")
START_UP_CODE_SIZE = 96
KERNEL_START = 1 << 63


@dataclass
class Shares:
    whole: int = 0
    marked: int = 0
    unmarked: int = 0

    @property
    def total(self) -> int:
        return self.whole + self.marked + self.unmarked


def is_at_entry(path: str, offset: int) -> bool:
    """The entry point of a stripped program has no name. Its address is an offset too, unless the base is fixed."""
    try:
        with open(path, "rb") as file:
            entry = int.from_bytes(file.read(32)[24:], "little")
    except OSError:
        return False
    return any(0 <= offset + base - entry < START_UP_CODE_SIZE for base in (0, 0x400000))


def count_stacks(script: str) -> Shares:
    shares = Shares()
    for stack in filter(str.strip, script.split("\n\n")):
        frames = re.findall(r"^\s*([0-9a-f]+) (.*) \((.*?)(?:\+0x([0-9a-f]+))?\)$", stack, re.MULTILINE)
        if not frames:
            shares.unmarked += 1
            continue
        address, name, path, offset = frames[-1]
        is_in_exec = int(address, 16) >= KERNEL_START and "execve" in stack
        if name == "[truncated]":
            shares.marked += 1
        elif THREAD_START.fullmatch(name) or is_in_exec or is_at_entry(path, int(offset or "0", 16)):
            shares.whole += 1
        else:
            shares.unmarked += 1
    return shares


def measure(tool: Sequence[str | Path], call_graph: Sequence[str], program: Sequence[str], folder: Path) -> Shares:
    def run(*arguments: str) -> str:
        return subprocess.run([*tool, *arguments], cwd=folder, env={**os.environ, "HOME": str(folder)}, check=True,
                              stdin=subprocess.DEVNULL, capture_output=True, errors="replace").stdout

    run("record", "-q", "-N", "-e", "cpu-clock", *call_graph, "-o", "stacks.data", "--", *program)
    return count_stacks(run("script", "-i", "stacks.data", "-F", "comm,ip,sym,dso,dsoff", "--no-inline",
                            "--max-stack", "4096"))


def prepare(folder: Path, sear: Path) -> None:
    """A folder that an ordinary user can work in."""
    generator = random.Random(1)
    (folder / "words").write_text("".join(f"{generator.getrandbits(96):x} line\n" for _ in range(400_000)))
    shutil.copy(BENCH / "stl_mix.cpp", folder)
    shutil.copy(sear, folder / "sear")


def print_shares(sear: Path, perf: Path | None) -> None:
    """Each user has a folder of its own. perf gets --call-graph dwarf, without which it has no stacks here."""
    print("\nWhole stacks, with sear record -g and perf record --call-graph dwarf:")
    row = "  {:<6} {:<14} {:>8} {:>8} {:>8} {:>9}"
    print(row.format("", "", "stacks", "whole", "marked", "unmarked"))
    is_root = os.geteuid() == 0
    runs: list[tuple[str, list[str | Path], list[str]]] = [("sear as root" if is_root else "sear", ["./sear"], ["-g"])]
    if is_root:
        runs.append(("sear as nobody", [*AS_NOBODY, "./sear"], ["-g"]))
    if perf:
        runs.append(("perf", [perf], ["--call-graph", "dwarf"]))
    for name, program in PROGRAMS.items():
        if not shutil.which(name):
            print(f"  {name} is not installed")
            continue
        for label, tool, call_graph in runs:
            with tempfile.TemporaryDirectory() as folder:
                os.chmod(folder, 0o777)
                prepare(Path(folder), sear)
                shares = measure(tool, call_graph, program, Path(folder))
            print(row.format(name, label, shares.total, f"{shares.whole / max(shares.total, 1):.2%}", shares.marked,
                             shares.unmarked), flush=True)


if __name__ == "__main__":
    print_shares(Path(sys.argv[1]).resolve(), Path(sys.argv[2]) if len(sys.argv) > 2 else None)
