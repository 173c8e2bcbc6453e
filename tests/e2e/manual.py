"""Reads the pages of the manual, and runs the commands that they show."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from support import ROOT, need

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


def blocks_to_run(page):
    """The page's blocks of shell, but for those under a comment that says why they are not run."""
    return [text for excuse, language, text in FENCED.findall((ROOT / page).read_text())
            if language == "sh" and not excuse]


def run_blocks(sear, blocks, folder="slow", **variables):
    """Runs them in one shell, in a copy of examples/slow, and returns what they print on standard output."""
    need("bash", "cc")
    shutil.copytree(ROOT / "examples/slow", folder, dirs_exist_ok=True)
    Path(folder, "bin").mkdir()
    Path(folder, "bin/sear").symlink_to(sear.path)
    Path(folder, "bin/python3").symlink_to("/usr/bin/python3")
    variables["PATH"] = f"{Path(folder).resolve()}/bin:{os.environ['PATH']}"
    done = subprocess.run(["bash", "-exo", "pipefail", "-c", "".join(blocks)], cwd=folder, env=os.environ | variables,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def share_of(printed, row):
    """The first percentage of the first row of a report that ends so."""
    found = re.search(rf"^ +([\d.]+)% .*{re.escape(row)} *$", printed, re.M)
    assert found, printed
    return float(found[1])
