"""What the recorder costs: from start to exit, in CPU time beside the program's, and in samples lost at a high rate."""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cost import Command
from setting import BENCH
from table import Table, against

NOBODY = 65534
START_ROUNDS = 15
START_TARGET = 5
FIRST_START_TARGET = START_TARGET / 2
SHARE_ROUNDS = 3
SHARE_TARGET = 1.5
LOSS_ROUNDS = 5

# The program's time is what a shell in between waited for. `times` prints that last.
TIMED = '"$@" >/dev/null; times'


@dataclass
class User:
    name: str
    uid: int | None
    folder: Path

    def run(self, command: Command, home: str = ".") -> subprocess.CompletedProcess[str]:
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(self.folder / home), "LC_ALL": "C", "SEAR_BPF": "no"}
        return subprocess.run(command, cwd=self.folder, env=environment, user=self.uid, group=self.uid, check=True,
                              extra_groups=None if self.uid is None else [], capture_output=True, text=True)


@contextmanager
def users_with(files: dict[str, Path]) -> Iterator[list[User]]:
    """Each has a folder with copies of the files. Root is joined by an ordinary user."""
    identities = {"root": None, "ordinary": NOBODY} if os.geteuid() == 0 else {"ordinary": None}
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        users = [User(name, uid, Path(top, name)) for name, uid in identities.items()]
        for user in users:
            user.folder.mkdir()
            for name, file in files.items():
                shutil.copy(file, user.folder / name)
            os.chown(user.folder, user.uid or -1, -1)
        yield users


def seconds_to_record_true(user: User, tool: str, is_first: bool) -> float:
    """Timed by a shell, which starts a program faster than Python does."""
    if is_first:
        shutil.rmtree(user.folder / f"{tool}-home", ignore_errors=True)
    script = (f'mkdir -p "$HOME"; echo $EPOCHREALTIME; ./{tool} record --no-bpf-event -o {tool}.data -- true; '
              "echo $EPOCHREALTIME")
    started, ended = map(float, user.run(["bash", "-ec", script], f"{tool}-home").stdout.split())
    return ended - started


def print_starts(users: list[User]) -> None:
    table = Table(f"`record -- true`, start to exit, median of {START_ROUNDS} runs in turn:",
                  {"User": 8, "Run": 8, "perf 6.12, ms": 0, "sear, ms": 0, "Ratio": 0}, False)
    for user in users:
        for run in ("first", "repeated"):
            rounds = [[seconds_to_record_true(user, tool, run == "first") for tool in ("perf", "sear")]
                      for _ in range(START_ROUNDS)]
            theirs, ours = (statistics.median(times) for times in zip(*rounds))
            table.add(user.name, run, f"{theirs * 1000:.1f}", f"{ours * 1000:.1f}",
                      against(theirs / ours, FIRST_START_TARGET if run == "first" else START_TARGET))


def times_in(text: str) -> list[float]:
    """User and system time together, from each line of `times`."""
    figures = [60 * int(minutes) + float(seconds) for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", text)]
    return [user + system for user, system in zip(figures[::2], figures[1::2])]


def percent_of_program(user: User, program: Command) -> float:
    record = ["./sear", "record", "-g", "-F", "1000", "--", "bash", "-c", TIMED, "bash", *program]
    shell, of_program, _, of_all = times_in(user.run(["bash", "-c", '"$@"; times', "bash", *record]).stdout)
    return 100 * (of_all - of_program - shell) / of_program


def print_shares(users: list[User]) -> None:
    table = Table(f"The recorder's whole CPU time with -g at 1,000 Hz, median of {SHARE_ROUNDS} runs:",
                  {"User": 8, "Program": 12, "Percent of the program's": 0}, False)
    programs = {"stl_mix 1000": ["./stl_mix", "1000"], "g++ -O2": ["g++", "-O2", "-c", "stl_mix.cpp"]}
    for user in users:
        for name, program in programs.items():
            share = statistics.median(percent_of_program(user, program) for _ in range(SHARE_ROUNDS))
            table.add(user.name, name, f"{share:.2f} {'<' if share < SHARE_TARGET else 'MISSES'} {SHARE_TARGET}")


def kept_and_lost(user: User) -> tuple[int, int, int]:
    """The samples kept, those lost while a buffer was full, and those that the kernel lost though it had room."""
    said = user.run(["./sear", "record", "-g", "-F", "20000", "--", "./stl_mix", "600"]).stderr
    kept, lost = (sum(map(int, re.findall(pattern, said))) for pattern in (r"wrote (\d+)", r"(\d+) lost"))
    return (kept, lost, 0) if "raise -m" in said else (kept, 0, lost)


def print_losses(users: list[User]) -> None:
    table = Table(f"-g at 20,000 Hz on the two threads of stl_mix, sum of {LOSS_ROUNDS} runs:",
                  {"User": 8, "Samples": 8, "Lost for want of room": 0, "Skipped by the kernel": 0}, False)
    for user in users:
        kept, *lost = map(sum, zip(*(kept_and_lost(user) for _ in range(LOSS_ROUNDS))))
        table.add(user.name, str(kept), *(f"{count} MISSES 0" if count else "0" for count in lost))


def print_costs(sear: Path, perf: Path, workload: Path) -> None:
    with users_with({"sear": sear, "perf": perf, "stl_mix": workload, "stl_mix.cpp": BENCH / "stl_mix.cpp"}) as users:
        print_starts(users)
        print_shares(users)
        print_losses(users)
