"""What a second core gains on the recordings of stack copies, and how much of the work only one core can do."""

import os

from cost import REPEATS, Command, Cost, bring_into_page_cache, fastest, measure, reading
from setting import Setting
from table import Table, against

TARGET = 1.7
MANY_CORES = 32
COLUMNS = {"Recording": 9, "Command": 6, "One core, s": 5, "Two, s": 5, "Times as fast": 15, "Serial share": 5,
           f"Bound for {MANY_CORES} cores": 0}


def on_one_and_two(cpus: list[int], command: Command) -> list[Cost]:
    """They take turns, so that a busy spell slows them alike."""
    choices = f"{cpus[0]}", f"{cpus[0]},{cpus[1]}"
    rounds = [[measure(["taskset", "-c", choice, *command]) for choice in choices] for _ in range(REPEATS)]
    return [fastest(costs) for costs in zip(*rounds)]


def serial_share(on_two: Cost) -> float:
    """The time in which one of the two cores was idle, as a share of all the work."""
    return min(max(2 * on_two.seconds / on_two.cpu_seconds - 1, 0), 1)


def print_table(setting: Setting) -> None:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        print("\nThere is only one core here, so two are not compared with one.")
        return
    recordings = setting.recordings(("stl-dwarf", "gcc-dwarf"))
    table = Table("Two cores against one:", COLUMNS, setting.in_markdown)
    for recording in recordings:
        bring_into_page_cache(recording)
        for name, *arguments in ("report", "--stdio"), ("script",), ("flame", "-o", f"{setting.folder}/flame.svg"):
            one, two = on_one_and_two(cpus, reading(recording, setting.sear, name, *arguments))
            share = serial_share(two)
            table.add(recording.stem, name, f"{one.seconds:.3f}", f"{two.seconds:.3f}",
                      against(one.seconds / two.seconds, TARGET, digits=2), f"{share:.1%}",
                      f"{1 / (share + (1 - share) / MANY_CORES):.1f}")
