"""Whether sear and a peer have the same result for a recording. Each judgement is a few words for a table."""

import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from cost import Command, reading, text_of

LEAST_OVERLAP = 0.99

Weights = dict[str, float]

# Prints the summed period of each sampled address, with its innermost function, in the text of `script`.
LEAF_WEIGHTS = r"""
function add(text) { sub(/^[ \t]*/, "", text); sub(/(\+0x[0-9a-f]+)? \([^(]*\)$/, "", text);
                     weight[text] += period; open = 0 }
/^\t/ { if (open) add($0); next }
/^$/ { if (open) add("0 [unknown]"); next }
{ at = index($0, " cpu-clock"); period = substr($0, at - 10, 10) + 0; open = 1
  rest = substr($0, at); sub(/^[^ ]* [^ ]*: */, "", rest); if (rest != "") add(rest) }
END { for (name in weight) printf "%.0f\t%s\n", weight[name], name }
"""


def report_weights(tool: Path, recording: Path) -> Weights:
    """The share of each symbol in the report's own column."""
    weights: Weights = {}
    text = text_of(reading(recording, tool, "report", "--stdio"))
    for share, name in re.findall(r"^ +(?:[\d.]+% +)?([\d.]+)% .*?\[.\] (.*?) *$", text, re.MULTILINE):
        name = "unnamed" if name.startswith("0x") else name
        weights[name] = weights.get(name, 0) + float(share)
    return weights


def leaves_printed_by(command: Command) -> Weights:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as script:
        text = subprocess.check_output(["awk", LEAF_WEIGHTS], stdin=script.stdout, errors="replace")
    return {name: float(weight) for weight, name in (line.split("\t", 1) for line in text.splitlines())}


def leaf_weights(tool: Path, recording: Path) -> Weights:
    return leaves_printed_by(reading(recording, tool, "script"))


def remembered(work: Callable[[Path, Path], Weights], perf: Path, recording: Path) -> Weights:
    """perf's result for a recording never changes, and takes long to get. Its time is measured in every run."""
    file = recording.with_suffix(f".{work.__name__}.json")
    if not file.exists() or file.stat().st_mtime < recording.stat().st_mtime:
        file.write_text(json.dumps(work(perf, recording)))
    weights: Weights = json.loads(file.read_text())
    return weights


def by_address(leaves: Weights) -> Weights:
    """Names are not judged: perf calls some of libc's functions by their internal aliases."""
    sums: Weights = {}
    for leaf, weight in leaves.items():
        address = leaf.partition(" ")[0]
        sums[address] = sums.get(address, 0) + weight
    return sums


def overlap(what: str, ours: Weights, theirs: Weights) -> str:
    common = sum(min(weight, theirs.get(name, 0)) for name, weight in ours.items())
    share = common / max(sum(ours.values()), sum(theirs.values()), 1e-9)
    return f"{'' if share >= LEAST_OVERLAP else 'NO: '}{share:.2%} by {what}"


def same(what: str, ours: float, theirs: float) -> str:
    return f"in {what}" if ours == theirs else f"NO: {what} {ours:.0f} against {theirs:.0f}"


def of_report(sear: Path, perf: Path, recording: Path) -> str:
    return overlap("function", report_weights(sear, recording), remembered(report_weights, perf, recording))


def of_script(sear: Path, perf: Path, recording: Path) -> str:
    ours, theirs = leaf_weights(sear, recording), remembered(leaf_weights, perf, recording)
    return overlap("address", by_address(ours), by_address(theirs))


def of_folded(sear: Path, file: Path, leaves: Weights) -> str:
    folded = text_of(reading(file, sear, "flame", "--folded"))
    return same("weight", sum(int(line.rpartition(" ")[2]) for line in folded.splitlines()), sum(leaves.values()))


def of_flame(sear: Path, perf: Path, recording: Path) -> str:
    return of_folded(sear, recording, remembered(leaf_weights, perf, recording))


def with_samply(sear: Path, recording: Path, saved: Path) -> str:
    text = text_of(reading(recording, sear, "report", "--stdio", "-n", "--no-children", "-g", "none", "-s", "comm"))
    ours = sum(map(int, re.findall(r"^ +[\d.]+% +(\d+)", text, re.MULTILINE)))
    theirs = sum(thread["samples"]["length"] for thread in json.loads(saved.read_text())["threads"])
    return same("samples", ours, theirs)
