"""Fixtures for the tests that run the real program."""

import ctypes.util
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from intel_pt import single_step
from support import ROOT, Tool


# rustup's compiler looks for its toolchain under the real home.
# The BPF programs of this machine are none of the tests' business. A guest does not get the variable.
os.environ["SEAR_BPF"] = "no"
os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test runs in an empty folder that is also its home, with no debuginfod server and no pager."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    monkeypatch.setenv("PERF_PAGER", "cat")
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("TZ", "UTC")
    for name in ("XDG_CACHE_HOME", "PERF_CONFIG", "PERF_BUILDID_DIR", "SEAR_PMU_EVENTS"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture(scope="session")
def sear():
    return Tool(Path(os.environ.get("SEAR", ROOT / "build/sear")).resolve())


@pytest.fixture(scope="session")
def perf():
    """perf 6.12, the reference for output."""
    path = Path(os.environ.get("SEAR_TOOLS_CACHE", "/var/tmp/sear-tools")) / "perf-6.12"
    if not path.exists():
        pytest.skip("perf 6.12 is not built; tools/reference-perf builds it")
    return Tool(path)


@pytest.fixture(scope="session")
def system_perf():
    """The distribution's perf, which is 6.1 on Debian 12."""
    path = shutil.which("perf")
    if not path:
        pytest.skip("perf is not installed")
    return Tool(Path(path))


@pytest.fixture(scope="session")
def stepped(tmp_path_factory):
    """The single-stepped run of a program, from which Intel PT traces are made."""
    if platform.machine() != "x86_64" or not ctypes.util.find_library("ipt"):
        pytest.skip("making Intel PT traces needs x86-64 and libipt")
    try:
        return single_step(tmp_path_factory.mktemp("stepped"))
    except subprocess.CalledProcessError as failure:
        pytest.skip(f"the program cannot be single-stepped: {failure}")


@pytest.fixture(scope="session")
def corpus():
    """Public recordings, which are not part of the project."""
    path = Path(os.environ.get("SEAR_CORPUS", ROOT.parent / "shared/corpus"))
    if not path.is_dir():
        pytest.skip("the corpus of public recordings is absent; SEAR_CORPUS names it")
    return path
