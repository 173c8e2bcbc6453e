"""`sear diff`, `sear flame --diff` and the sampling error of `report`, on recordings whose contents are chosen."""

import math
import random
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from browser import Browser
from perfdata import CONTEXT_USER, SOFTWARE, Recording
from support import build, need
from terminal import Terminal

FUNCTIONS = [f"f{number}" for number in range(40)]
PERIOD = 250_000
COMMON = {name: 1 / rank for rank, name in enumerate(FUNCTIONS, 1)}


class Program:
    """Writes recordings of a library that was never run, mapped at another address each time."""

    def __init__(self, folder):
        need("nm")
        (folder / "lib.c").write_text("".join(f"int {name}(int x) {{ return x + 1; }}\n" for name in FUNCTIONS))
        self.path = build(folder / "libwork.so", "-shared", "-fPIC", folder / "lib.c")
        symbols = subprocess.check_output(["nm", "--defined-only", self.path], text=True).splitlines()
        self.offsets = {name: int(address, 16) for address, _, name in map(str.split, symbols)}
        self.base = 0x10000000

    def start(self, recording, pid, comm):
        recording.comm(pid, comm)
        recording.mmap(pid, self.base, 0x100000, str(self.path), kind="mmap")
        recording.mmap(pid, self.base + 0x100000, 0x1000, "/absent/stripped")

    def write(self, path, samples, events=("cpu-clock",), comm="work", pipe=False, runs=1):
        """A sample is a stack such as "f0;f1", or that and a period. A number is an offset in an unknown file.
        The samples are divided evenly among that many processes, which follow one another."""
        self.base += 0x200000
        recording = Recording()
        configs = {"cpu-clock": 0, "page-faults": 2}
        made = [recording.event(name, "ip tid time period id callchain", type=SOFTWARE, config=configs[name])
                for name in events]
        self.start(recording, 7, comm)
        for index, sample in enumerate(samples):
            pid = 7 + index * runs // len(samples)
            if index and pid != 7 + (index - 1) * runs // len(samples):
                self.start(recording, pid, comm)
            stack, period = sample if isinstance(sample, tuple) else (sample, PERIOD)
            chain = [self.base + (0x100000 + int(name) if name.isdigit() else self.offsets[name] + 4)
                     for name in reversed(stack.split(";"))]
            recording.sample(made[index % len(made)], pid=pid, ip=chain[0], time=10**9 + index * PERIOD,
                             period=period, callchain=[CONTEXT_USER, *chain])
        return recording.write(path, pipe)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program"))


def drawn(seed, costs, rate):
    """Independent samples, `rate` of them for each unit of cost."""
    return random.Random(seed).choices(list(costs), list(costs.values()), k=round(rate * sum(costs.values())))


def verdicts(sear, *options):
    """The cost and the verdict of each row of old and new."""
    rows = sear("diff", "--significance", "-q", "-t", ",", "old", "new", *options).splitlines()
    return {row[-1].split()[-1]: (row[3].strip(), row[4].strip()) for row in (line.split(",") for line in rows)}


def flagged(sear, *options):
    return {name: verdict for name, (_, verdict) in verdicts(sear, *options).items() if verdict.isupper()}


def write_three(program, seed=1):
    chance = random.Random(seed)
    for path in "abc":
        names = [*chance.sample(FUNCTIONS[:12], 8), "16", "32"]
        program.write(path, [(name, chance.randrange(1, 9000)) for name in names * 4 + ["f0"]],
                      ("cpu-clock", "page-faults") if path != "c" else ("cpu-clock",))


@pytest.mark.parametrize("options", [
    "a b", "c a", "a b c", "a b c -o 0", "a b c -o 2 -c delta", "a b -c ratio -p -F", "a b c -c wdiff:2,3 -F",
    "a b c -t , -p -F", "a b -t , -c ratio", "a b c -b -F", "a b -q", "a b -s symbol", "a b -s comm,dso",
    "a b -s sym -d libwork.so,stripped", "a b -d libwork.so --percentage relative", "a b -C work -s comm,sym",
    "a b --time 1.002,1.007:,1.005",
])
def test_table_is_that_of_perf(sear, perf, program, options):
    write_three(program)
    assert sear("diff", *options.split()) == perf("diff", *options.split())


def test_default_files_and_configuration_are_those_of_perf(sear, perf, program):
    program.write("perf.data.old", ["f0", "f0", "f0", "f1"])
    program.write("perf.data", ["f0", "f1", "f1", "f1", "f2"])
    program.write("other", ["f2"])
    Path(".perfconfig").write_text("[diff]\ncompute = ratio\norder = 0\n")
    assert "3.000000" in sear("diff")
    assert sear("diff") == perf("diff")
    assert sear("diff", "other") == perf("diff", "other")


@pytest.mark.parametrize("options, message", [
    ("a b --stream", "--stream"), ("a b -c cycles", "cycles"), ("a b -c wdiff:1", "wdiff:W1,W2"),
    ("a b -c wdiff:", "wdiff:W1,W2"), ("a b -o 2", "0 to 1"), ("a absent", "absent"), ("a b --time x", "--time"),
])
def test_what_cannot_be_done_is_refused_by_name(sear, program, options, message):
    write_three(program)
    assert message in sear.fails("diff", *options.split())


def test_unchanged_program_is_seldom_flagged(sear, program):
    """All 132 ordered pairs of 12 recordings, of unequal length and with periods that vary widely."""
    for seed in range(12):
        chance = random.Random(-seed)
        program.write(f"{seed}", [(name, round(chance.lognormvariate(10, 1.2)) + 1)
                                  for name in drawn(seed, COMMON, 200 + 60 * seed)])
    pairs = [(old, new) for old in range(12) for new in range(12) if old != new]
    alarms = sum("No significant change" not in sear("diff", "--significance", *pair) for pair in pairs)
    assert alarms <= 0.05 * len(pairs)


@pytest.mark.parametrize("costs", [{"f0": 1, "f1": 1}, {"f0": 8, "f1": 1.5, "f2": 0.5}, COMMON],
                         ids=["one of two", "dominant", "one of many"])
def test_only_the_slower_function_is_flagged(sear, program, costs):
    rate = 20000 / sum(costs.values())
    program.write("old", drawn(1, costs, rate))
    program.write("new", drawn(2, {**costs, "f0": 1.2 * costs["f0"]}, rate), pipe=True)
    rows = verdicts(sear)
    cost, verdict = rows.pop("f0")
    assert verdict == "MORE" and 14 <= int(cost.strip("%")) <= 26
    assert {verdict for _, verdict in rows.values()} <= {"noise", "displaced"}
    assert flagged(sear, "-S", "f0,f39") == {"f0": "MORE"}


def test_new_and_vanished_functions_are_changes_however_long_the_recordings(sear, program):
    program.write("old", drawn(1, {"f0": 5, "f1": 3, "f2": 2, "f3": 1}, 200))
    program.write("new", drawn(2, {"f0": 5, "f1": 3, "f2": 2}, 600) + ["f4"] * 2000)
    rows = verdicts(sear)
    assert (rows["f3"], rows["f4"], rows["f0"]) == (("gone", "LESS"), ("new", "MORE"), ("", "displaced"))


def test_phases_of_slightly_other_length_are_unsteady(sear, program):
    program.write("old", ["f0"] * 3000 + ["f1"] * 3000)
    program.write("new", ["f0"] * 3500 + ["f1"] * 2900)
    assert "unsteady" in {verdict for _, verdict in verdicts(sear).values()}
    assert not flagged(sear)


def in_phases(*lengths):
    return [name for name, length in zip(FUNCTIONS, lengths) for _ in range(length)]


def test_phase_that_doubles_is_flagged_and_no_other(sear, program):
    program.write("old", in_phases(2700, 1800, 1100, 1400))
    program.write("new", in_phases(5400, 1750, 1200, 1400))
    assert flagged(sear) == {"f0": "MORE"}


def test_repeated_runs_show_a_small_change_of_a_phase_unless_they_differ_as_much(sear, program):
    program.write("old", in_phases(400, 300, 300) * 10, runs=10)
    program.write("new", in_phases(480, 300, 300) * 10, runs=10)
    assert flagged(sear) == flagged(sear, "-S", "f0,f39") == {"f0": "MORE"}
    assert tints(sear("flame", "--diff", "old", "-i", "new", "-o", "-"))["f0"] == "more"
    program.write("new", (in_phases(280, 400, 400) + in_phases(680, 200, 200)) * 5, runs=10)
    assert not flagged(sear)


def test_function_in_a_renamed_file_is_neither_new_nor_gone(sear, program, monkeypatch):
    program.write("old", ["f0", "f1"] * 500)
    monkeypatch.setattr(program, "path", shutil.copy(program.path, Path("libother.so").absolute()))
    program.write("new", ["f0", "f1"] * 500)
    assert not flagged(sear)
    assert "-s sym" in sear("diff", "--significance", "old", "new")


def test_command_is_recorded_with_waiting_if_the_older_profile_was(sear):
    sear("record", "-g", "--off-cpu", "-o", "old", "sleep", "0.05")
    assert "[blocked]" in sear("flame", "--folded", "--diff", "old", "--", "sleep", "0.05")


def test_one_heavy_sample_is_no_change(sear, program):
    program.write("old", drawn(1, COMMON, 500))
    program.write("new", drawn(2, COMMON, 500) + [("f9", 1000 * PERIOD)])
    assert not flagged(sear)


def test_unnamed_code_is_one_row_wherever_it_lies(sear, program):
    program.write("old", ["f0", "16"] * 500)
    program.write("new", ["f0", "48"] * 500)
    assert [verdict for _, verdict in verdicts(sear).values()] == ["noise", "noise"]


def test_interval_of_a_lone_pair_of_shares_is_near_the_binomial_one(sear, program):
    program.write("old", ["f0", "f1"] * 200)
    program.write("new", ["f0", "f1"] * 200)
    low, high = map(float, re.search(r"(\S+)%\.\.(\S+)%", sear("diff", "--significance", "old", "new")).groups())
    binomial = 100 * 2.2414 * math.sqrt(2 * 0.25 / 400)  # The normal quantile for two intervals at 95%.
    assert low == -high and binomial <= high <= 1.15 * binomial


@pytest.fixture
def changed(program):
    costs = {"f0;f1": 3, "f0;f2;f3": 2, "f0;f2;f4": 2, "f0;f5": 2}
    program.write("old", drawn(1, {**costs, "f0;f6;f7": 1}, 500), comm="before")
    program.write("new", drawn(2, {**costs, "f0;f2;f3": 3, "f0;f5": 0.5, "f0;f8": 1}, 500), comm="after")


def tints(svg):
    frames = ElementTree.fromstring(svg).find("{*}g[@id='frames']").findall("{*}rect")
    return {frame[0].text.split()[0]: frame.get("class").split()[0] for frame in frames}


@pytest.mark.parametrize("old_is_text", [False, True])
def test_flame_graph_colours_only_what_changed(sear, changed, old_is_text):
    if old_is_text:
        Path("old").write_text(sear("flame", "--folded", "-i", "old").replace("before", "after"))
    svg = sear("flame", "--diff", "old", "-i", "new", "-o", "-")
    assert {name: tint for name, tint in tints(svg).items() if tint != "same"} == {
        "f2": "more", "f3": "more", "f5": "much-less", "f8": "much-more"}
    assert 9 < float(re.search(r"Not seen now: ([\d.]+)% of before, [\d.]+% in f6<", svg)[1]) < 11


def test_folded_difference_has_both_weights_of_every_stack(sear):
    Path("old").write_text("a;b 3\na;c 4\n")
    Path("new").write_text("a;b 5\na 1.5\n")
    assert sear("flame", "--folded", "--diff", "old", "-i", "new") == "a 0 1.5\na;b 3 5\na;c 4 0\n"


def test_flame_graph_refuses_unlike_events_and_keeps_the_older_profile(sear, program):
    program.write("old", ["f0"], events=("page-faults",))
    program.write("new", ["f0"])
    assert "page-faults" in sear.fails("flame", "--diff", "old", "-i", "new")
    Path("text").write_text("a 1\n")
    assert "replace" in sear.fails("flame", "--diff", "text", "-i", "new", "-o", "text")


def test_tooltip_gives_both_values(sear):
    Path("old").write_text("a;b 1000\na;c 3000\na;d 3000\na;e 1000\n")
    Path("new").write_text("a;b 1500\na;c 3000\na;d 3000\n")
    sear("flame", "--diff", "old", "-i", "new")
    with Browser() as browser:
        browser.open(Path("flame.svg"))
        browser.hover("document.querySelector('#frames .more')")
        assert browser.evaluate("document.getElementById('tooltip').textContent").splitlines() == [
            "b", "1,500 samples, 20.00% of all", "1,500 samples in itself", "Before: 1,000, 12.50% of all",
            "Costs 50% more, against the code that did not change"]
        assert not browser.problems


def test_report_shows_wilsons_margin(sear, program):
    """Wilson's interval for 20 of 100 is 13.34% to 28.88%, and for 100 of 100 it begins at 96.30%."""
    program.write("perf.data", ["f0;f1"] * 20 + ["f0;f2"] * 80)
    table = sear("report", "-F", "overhead,overhead_error,sym", "-g", "none")
    assert re.search(r"20\.00% +\+-8\.88% +\[\.\] f1", table)
    assert re.search(r"100\.00% +\+-3\.70% +0\.00%", sear("report", "--show-error", "-g", "none"))
    with Terminal(sear.path, "report", "--show-error", width=120) as screen:
        screen.wait_for("+-8.88%")


def test_perfs_table_is_explained_where_it_misleads(sear, program, monkeypatch):
    program.write("old", ["f0", "f1", "16", "32"] * 50)
    program.write("new", ["f0", "16", "32"] * 50)
    said = sear.run("diff", "old", "new").stderr
    assert "sums all the code without a name" in said and "'new' lacks come last" in said and "25.0%" in said
    assert "-s sym" not in said and not sear.run("diff", "-q", "old", "new").stderr
    monkeypatch.setattr(program, "path", shutil.copy(program.path, Path("libother.so").absolute()))
    program.write("new", ["f0", "f1", "16", "32"] * 50)
    assert "-s sym" in sear.run("diff", "old", "new").stderr
    assert not re.search("-s sym|come last", sear.run("diff", "-s", "sym", "old", "new").stderr)


def test_changes_come_first_and_what_is_gone_has_a_delta(sear, program):
    program.write("old", ["16", "32", "16", "f0", "f0", "f1", "f1", "f2", "f2", "f3"] * 300)
    program.write("new", ["16", "32", "16", "f0", "f0", "f1", "f1", "f2", "f2"] * 300)
    rows = [line.split(",") for line in sear("diff", "--significance", "-qt,", "-s", "sym", "old", "new").splitlines()]
    assert [rows[0][column].strip() for column in (1, 3, 4, 5)] == ["-10.00%", "gone", "LESS", "[.] f3"]
    assert rows[1][5].strip() == "[.] [unnamed code]"


def test_picture_gives_the_change_of_the_total_and_does_not_call_it_noise(sear, program):
    program.write("old", ["f0;f1", "f0;f2"] * 600)
    program.write("new", ["f0;f1", "f0;f2"] * 200)
    svg = sear("flame", "--diff", "old", "-i", "new", "-o", "-")
    texts = " ".join(text for group in ElementTree.fromstring(svg).findall("{*}g") for text in group.itertext())
    assert "The total is 67% lower" in texts and "relative to the rest" in texts and "noise" not in texts
    Path("old").write_text("work;f0;f1 600\n")
    assert "The total is" not in sear("flame", "--diff", "old", "-i", "new", "-o", "-")
