"""The time and memory of `report`, `script` and `flame` beside their peers', and beside a bare walk over the file."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import agreement
from cost import Cost, best_of, bring_into_page_cache, measure, measure_within, reading, text_of
from setting import STANDARD, UNUSUAL, Setting
from table import Table, against, within

COMMANDS = ("report", "script", "flame")
REPORT_TARGET, FLAT_REPORT_TARGET, SCRIPT_TARGET, FLAME_TARGET, SAMPLY_TARGET = 50, 20, 25, 40, 5
MEMORY_TARGET = 4
FIRST_RUN_LIMIT = 2
COLUMNS = {"Recording": 9, "Command": 6, "Walk, s": 5, "sear, s": 5, "Peer": 16, "Peer, s": 6, "Times as fast": 14,
           "First run, s": 5, "Times a later one": 12, "MB": 4, "perf's MB": 4, "Times less": 12, "Equal": 0}


@dataclass
class Peer:
    name: str
    seconds: float
    megabytes: float | None  # of the reference perf, whichever was faster


@dataclass
class Runs:
    command: str
    first: Cost
    repeated: Cost


def version_of(perf: Path) -> str:
    return ".".join(text_of([perf, "--version"]).split()[-1].split(".")[:2])


class Comparison:
    """The rows of one recording. Only the standard recordings have targets, and more peers than the reference perf."""

    def __init__(self, setting: Setting, table: Table, recording: Path) -> None:
        self.setting, self.table, self.recording = setting, table, recording
        self.is_standard = recording.stem in STANDARD
        bring_into_page_cache(recording)
        self.walk = best_of(reading(recording, setting.program("walk.c")))

    def faster_perf(self, *arguments: str) -> Peer:
        perf = self.setting.perf
        reference = cost = measure(reading(self.recording, perf, *arguments))
        installed = shutil.which("perf")
        if self.is_standard and installed and version_of(Path(installed)) != version_of(perf):
            other = measure_within(reference.seconds, reading(self.recording, installed, *arguments))
            if other and other.seconds < reference.seconds:
                perf, cost = Path(installed), other
        return Peer(f"perf {version_of(perf)} {arguments[0]}", cost.seconds, reference.megabytes)

    def run_sear(self, name: str, *arguments: str | Path) -> Runs:
        command = reading(self.recording, self.setting.sear, name, *arguments)
        shutil.rmtree(self.setting.folder / ".cache/sear", ignore_errors=True)
        return Runs(name, measure(command), best_of(command))

    def target(self, figure: float) -> float | None:
        return figure if self.is_standard else None

    def add_row(self, ours: Runs, peer: Peer, target: float, verdict: str) -> None:
        seconds, megabytes = ours.repeated.seconds, ours.repeated.megabytes
        memory = ("", "")
        if peer.megabytes:
            memory = f"{peer.megabytes:.0f}", against(peer.megabytes / megabytes, self.target(MEMORY_TARGET))
        self.table.add(self.recording.stem, ours.command, f"{self.walk.seconds:.3f}", f"{seconds:.3f}", peer.name,
                       f"{peer.seconds:.2f}", against(peer.seconds / seconds, self.target(target)),
                       f"{ours.first.seconds:.3f}", within(ours.first.seconds / seconds, self.target(FIRST_RUN_LIMIT)),
                       f"{megabytes:.0f}", *memory, verdict)

    def add_samply(self, flame: Runs) -> None:
        saved = self.setting.folder / "samply.json"
        cost = measure(["samply", "import", "--save-only", "--unstable-presymbolicate", "-o", saved, self.recording])
        verdict = agreement.with_samply(self.setting.sear, self.recording, saved)
        self.add_row(flame, Peer("samply import", cost.seconds, None), SAMPLY_TARGET, verdict)

    def add_rows(self, commands: Collection[str]) -> None:
        subjects = self.setting.sear, self.setting.perf, self.recording
        if "report" in commands:
            target = FLAT_REPORT_TARGET if self.recording.stem.endswith("-flat") else REPORT_TARGET
            self.add_row(self.run_sear("report", "--stdio"), self.faster_perf("report", "--stdio"), target,
                         agreement.of_report(*subjects))
        if "script" not in commands and "flame" not in commands:
            return
        perf_script = self.faster_perf("script")
        if "script" in commands:
            self.add_row(self.run_sear("script"), perf_script, SCRIPT_TARGET, agreement.of_script(*subjects))
        if "flame" in commands:
            flame = self.run_sear("flame", "-o", self.setting.folder / "flame.svg")
            self.add_row(flame, perf_script, FLAME_TARGET, agreement.of_flame(*subjects))
            if self.is_standard and shutil.which("samply"):
                self.add_samply(flame)


def print_table(setting: Setting, commands: Collection[str]) -> None:
    if "flame" in commands and not shutil.which("samply"):
        print("samply is not on PATH, so its rows are left out. conda-forge and `cargo install samply` have it.")
    recordings = setting.recordings(STANDARD + UNUSUAL)
    table = Table("Analysis of a recording:", COLUMNS, setting.in_markdown)
    for recording in recordings:
        Comparison(setting, table, recording).add_rows(commands)
