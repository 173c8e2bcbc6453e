"""Recording Python: its frames among the native ones, in programs whose profile is known by construction."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import PROGRAMS, Tool, build, need

SUBJECT = PROGRAMS / "python_subject.py"
PYTHON = os.environ.get("PYTHON", sys.executable)
TOOLS = Path(os.environ.get("SEAR_TOOLS_CACHE", "/var/tmp/sear-tools"))
PYENV = Path.home() / ".pyenv/versions"
RECORD = ["record", "-N", "-e", "cpu-clock", "-g"]


def interpreter(version):
    for path in [*TOOLS.glob(f"python-{version}/bin/python3"), *PYENV.glob(f"{version}.*/bin/python")]:
        return path
    return pytest.skip(f"Python {version} is not installed")


def frame(function, line=r"\d+"):
    """Names are qualified from 3.11 on."""
    return rf";(?:[^;]*\.)?{function} \(python_subject\.py:{line}\)"


def path_of(*functions):
    return "(?:;.*)?".join(map(frame, functions))


def line_of(text):
    return next(number for number, line in enumerate(SUBJECT.read_text().splitlines(), 1) if text in line)


class Profile:
    def __init__(self, sear):
        lines = sear("flame", "-i", "perf.data", "--folded").splitlines()
        self.stacks = [(stack, int(weight)) for stack, _, weight in (line.rpartition(" ") for line in lines)]

    def weight(self, pattern=""):
        return sum(weight for stack, weight in self.stacks if re.search(pattern, stack))

    def share(self, pattern, among=""):
        return 100 * self.weight(pattern) / self.weight(among)


def record(sear, scene, seconds, *options, python=PYTHON, wrapper=()):
    done = sear.run(*RECORD, *options, "--", *wrapper, python, SUBJECT, scene, seconds)
    assert done.returncode == 0, done.stderr
    return Profile(sear), done


def assert_three_to_one(profile, first=("first",), second=("second",)):
    assert profile.share(path_of(*first, "burn"), frame("burn")) == pytest.approx(75, abs=8)
    assert profile.share(path_of(*second, "burn"), frame("burn")) == pytest.approx(25, abs=8)


@pytest.mark.parametrize("version", ["3.8", "3.10", "3.11", "3.13"])
def test_stack_deeper_than_the_copy_keeps_all_python_frames(sear, version):
    profile, _ = record(sear, "deep", 0.1, "-F", 1000, python=interpreter(version))
    whole = sum(weight for stack, weight in profile.stacks
                if len(re.findall(frame("deep"), stack)) == 401 and re.search(frame("<module>"), stack)
                and re.search(r";\[truncated\].*" + frame("burn"), stack))
    assert whole > 0.95 * profile.weight(frame("burn")) > 0.02e9


@pytest.fixture
def crowd():
    """A busy loop on every core."""
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    yield
    for rival in rivals:
        rival.kill()
        rival.wait()


@pytest.mark.usefixtures("crowd")
@pytest.mark.parametrize("scene", ["switching", "mixed"])
def test_shares_hold_when_functions_switch_every_100_microseconds(sear, scene):
    profile, done = record(sear, scene, 0.8)
    spent = json.loads(done.stdout)
    napping = spent.pop("nap", 0)
    working = "|".join(path_of("take_turns", name) for name in spent)
    for name, seconds in spent.items():
        assert profile.share(path_of("take_turns", name), working) == pytest.approx(
            100 * seconds / sum(spent.values()), abs=4)  # One more than is promised, for so few samples.
    assert profile.share(frame("nap")) <= 100 * napping / sum(spent.values()) + 3
    assert profile.share(f"(?:{frame('alpha')}|{frame('beta')}|{frame('nap')}).*;adler32") < 0.2


def test_threads_weigh_their_cpu_time_and_waiting_ones_nothing(sear):
    profile, _ = record(sear, "threads", 0.4)
    assert_three_to_one(profile)
    assert profile.share(frame("waiter")) < 3


def test_generator_stands_under_whoever_resumed_it(sear):
    profile, _ = record(sear, "generators", 0.3)
    assert_three_to_one(profile, ("generators", "relay", "producer", "first"), ("generators", "second"))
    assert profile.weight(path_of("relay", "second")) == 0


def test_coroutine_stands_under_those_that_await_it(sear):
    profile, _ = record(sear, "coroutines", 0.3)
    assert_three_to_one(profile, *(("coroutines", "task", "step", work) for work in ("first", "second")))


def test_multiprocessing_children_are_read_whether_forked_or_spawned(sear):
    assert_three_to_one(record(sear, "processes", 0.3)[0], ("processes", "first"))


def test_short_lived_subprocesses_of_a_shell_script_are_read(sear):
    profile, _ = record(sear, "subprocesses", 0.3, wrapper=["sh", "-c", 'sleep 0.05; exec "$@"', "sh"])
    assert_three_to_one(profile)
    assert profile.weight(frame("burn")) > 0.2e9


def test_interpreter_that_is_loaded_late_is_read(sear):
    python = interpreter("3.11")
    libraries = [*python.parents[1].glob("lib/libpython3.11.so*")]
    if not libraries:
        pytest.skip(f"{python} has no libpython")
    host = build("host", PROGRAMS / "python_host.c", "-ldl")
    assert_three_to_one(record(sear, "generators", 0.3, python=python, wrapper=[host, libraries[0]])[0])


def test_running_process_is_read(sear):
    with subprocess.Popen([PYTHON, SUBJECT, "attended", "0.6"], stdout=subprocess.PIPE) as subject:
        subject.stdout.readline()
        sear(*RECORD, "-p", subject.pid)
    assert Profile(sear).share(path_of("attended", "first", "burn")) > 70


def test_interpreter_in_other_namespaces_is_read(sear):
    need("unshare")
    container = ["unshare", "-Urmpf", "--mount-proc"]
    if subprocess.run([*container, "true"], check=False).returncode:
        pytest.skip("this user may not make namespaces")
    assert_three_to_one(record(sear, "threads", 0.3, wrapper=container)[0])


def test_frame_pointer_mode_has_the_python_frames(sear):
    assert_three_to_one(record(sear, "generators", 0.3, "--call-graph", "fp")[0], ("producer", "first"))


def test_numpy_stands_under_the_line_that_called_it(sear):
    if subprocess.run(["/usr/bin/python3", "-c", "import numpy"], check=False).returncode:
        pytest.skip("Debian's python3-numpy is not installed")
    record(sear, "arrays", 0.3, python="/usr/bin/python3")
    sorting = [stack for stack in sear("script", "-F", "ip,sym,dso").split("\n\n") if "PyArray_Sort" in stack
               or "sort (fromnumeric.py" in stack]
    called = rf"_multiarray_umath.*sort \(fromnumeric\.py:\d+\).*arrays \(python_subject\.py:{line_of('numpy.sort')}\)"
    assert sum(bool(re.search(called, stack, re.DOTALL)) for stack in sorting) > 0.9 * len(sorting) > 200


@pytest.mark.parametrize("options", [["-g", "--no-python"], []])
def test_no_python_and_no_stacks_store_no_python_frames(sear, options):
    sear("record", "-N", *options, "--", PYTHON, SUBJECT, "first", 0.05)
    assert b"python_subject.py:" not in Path("perf.data").read_bytes()


def test_unknown_version_gives_native_stacks_and_one_line(sear):
    done = sear.run(*RECORD, "--", interpreter("3.7"), SUBJECT, "subprocesses", 0.05)
    assert done.returncode == 0
    assert len(re.findall(r"native stacks only.*older than 3\.8", done.stderr)) == 1
    assert Profile(sear).share("_PyEval_EvalFrameDefault") > 50


def test_perf_shows_the_python_frames(sear, perf):
    record(sear, "first", 0.1)
    assert re.search(rf"first \(python_subject\.py:{line_of('seconds * 0.75')}\)", perf("script", "-i", "perf.data"))


def test_flame_needs_nothing_but_the_command_and_no_privilege(sear):
    identity = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        program = Tool(Path(shutil.copy(sear.path, folder)))
        program("flame", "-o", "flame.svg", "--", "/usr/bin/python3", shutil.copy(SUBJECT, folder), "first", 0.1,
                cwd=folder, env={**os.environ, "HOME": folder}, **identity)
        assert "spin (python_subject.py:" in Path(folder, "flame.svg").read_text()


def test_top_shows_the_python_frames(sear):
    with subprocess.Popen([PYTHON, SUBJECT, "attended", "1"], stdout=subprocess.PIPE) as subject:
        subject.stdout.readline()
        assert "burn (python_subject.py:" in sear("top", "--stdio", "-g", "-d", "0.3", "-p", subject.pid)
