"""The fuzz targets still run, and their seeds are still accepted. `make fuzz` does the fuzzing."""

import sys

import pytest

from support import ROOT, Tool, need

sys.path.append(str(ROOT / "tests/fuzz"))
from seeds import make_seeds  # noqa: E402


@pytest.fixture
def seeds(sear, scratch):
    need("gcc", "objcopy")
    if not (sear.path.parent / "tests/fuzz_targets").exists():
        pytest.skip("the fuzz targets are not built")
    return make_seeds(sear.path, scratch)


def test_every_target_survives_its_seeds_and_sear_accepts_them(sear, seeds):
    targets = Tool(sear.path.parent / "tests/fuzz_targets")
    for name, files in seeds.items():
        done = targets.run(f"--target={name}", *files)
        assert (done.returncode, done.stderr.count("Running: ")) == (0, len(files)), done.stderr
    for command, names in (["script"], ["file", "pipe", "spe", "pt"]), (["flame", "--folded"], ["script", "pprof"]):
        for path in (path for name in names for path in seeds[name]):
            assert sear(*command, "-i", path), path
