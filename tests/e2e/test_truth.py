"""Programs whose profile is known by construction, recorded with plain `record -g`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import ROOT, need

TRUTH = ROOT / "tests/truth"
CASES = sorted(path.parent.name for path in TRUTH.glob("cases/*/case"))
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"


def check(case, line):
    done = subprocess.run([sys.executable, TRUTH / "check", "--folded", line, case], capture_output=True, text=True,
                          check=False)
    if "skipped" in done.stdout:
        pytest.skip(done.stdout.splitlines()[0])
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("case", CASES)
def test_profile_is_the_true_one(sear, case):
    check(case, f"{sear.path} record -q -g -o p.data -- {{run}} >/dev/null && {sear.path} flame -i p.data --folded")


@pytest.mark.parametrize("case", ["fib-shared-library", "split-no-frame-pointers", "memset-callers", "fork-exec",
                                  "deep-stack", "self-deleting", "alternate-signal-stack", "assembly-without-tables",
                                  "chain-through-frameless-code", "debug-frame-only", "deeper-than-any-copy",
                                  "go-system-stack", "jit-without-tables", "plt-stub", "static-program",
                                  "node-perf-map", "node-jitdump", "python-native", "python-split"])
def test_profile_is_the_true_one_without_privilege(sear, case, monkeypatch):
    monkeypatch.setenv("PYTHON", "/usr/bin/python3")  # Another may lie in root's home.
    if os.geteuid() != 0:
        pytest.skip("every other test already runs without privilege")
    need("setpriv")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program = f"env HOME=$PWD {AS_NOBODY} {shutil.copy(sear.path, Path(folder, 'sear'))}"
        check(case, f"chown -R 65534 .. && {program} record -q -g -o p.data -- {{run}} >/dev/null && "
                    f"{program} flame -i p.data --folded")
