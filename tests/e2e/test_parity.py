"""sear beside perf on the public recordings."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from support import ROOT


def listed_differences():
    section = (ROOT / "docs/perf-compatibility.md").read_text().split("## The comparison")[1].split("\n## ")[0]
    rows = [[re.findall("`(.*?)`", cell) for cell in line.split("|")[1:3]] for line in section.splitlines()
            if line.startswith("| `")]
    return {f"differs: {check} {name}.data" for names, checks in rows for name in names for check in checks}


def test_the_only_differences_are_those_that_the_manual_lists(sear, perf, corpus):
    def compare(files):
        command = [sys.executable, ROOT / "tools/parity", "--sear", sear.path, "--perf", perf.path, *files]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout.splitlines()[:-1]

    files = sorted(corpus.glob("*.data"))
    with ThreadPoolExecutor() as pool:
        found = {line for lines in pool.map(compare, [files[::2], files[1::2]]) for line in lines}
    assert found == listed_differences()
