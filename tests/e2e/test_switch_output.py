"""record --switch-output: every sample is in one piece, and every piece stands alone."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from support import PROGRAMS, build, need

FAULTS = ("-e", "page-faults:u", "-c", "1", "-m", "4M")


@pytest.fixture(scope="module")
def faulter(tmp_path_factory):
    return build(tmp_path_factory.mktemp("faulter") / "faulter", "-O1", "-g", "-pthread", PROGRAMS / "faulter.c")


def pieces(name="perf.data"):
    return sorted(path.name for path in Path().glob(f"{name}.*"))


def folded(sear, piece, *options):
    lines = sear("flame", "--folded", "-i", piece, *options).splitlines()
    return Counter({stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)})


def touches(tool, piece):
    lines = tool("script", "-i", piece, "-G", "-F", "comm,ip,sym").splitlines()
    return sum(line.split()[0] == "child" and line.split()[-1] == "touch_pages" for line in lines)


class Session:
    """A recording of a program that goes on at each line of its input, and answers with one."""

    def __init__(self, sear, *words):
        self.process = subprocess.Popen([sear.path, "record", "--switch-output", *words], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.process.stdout.readline()

    def step(self):
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline()

    def switch(self):
        self.process.send_signal(signal.SIGUSR2)
        return next(line.split()[-2] for line in self.process.stderr if "Dump" in line)

    def end(self):
        self.process.communicate("")
        assert self.process.returncode == 0


def test_counts_add_up_over_pieces_and_every_stack_is_whole(sear, faulter):
    done = sear.run("record", *FAULTS, "--call-graph=dwarf,512", "--switch-output=20K", "--", faulter, 6, 500, 3000)
    assert done.returncode == 0 and len(pieces()) > 8 and not Path("perf.data").exists()
    assert re.findall(r"\[ perf record: Dump (perf\.data\.\d{16}) \]", done.stderr) == pieces()
    total = sum((folded(sear, piece) for piece in pieces()), Counter())
    touching = {stack: count for stack, count in total.items() if stack.endswith(";work;touch_pages")}
    assert sum(touching.values()) == 3000 and len(touching) == 1
    assert all(stack.startswith("child;") and "[truncated]" not in stack for stack in touching)


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_perf_names_the_samples_of_each_piece_by_itself(sear, system_perf, faulter, options):
    program = shutil.copy(faulter, "faulter")
    sear("record", *FAULTS, *options, "--switch-output=40K" if not options else "--switch-output=1K", "--",
         f"./{program}", 4, 3000 if options else 800, 0)
    os.unlink(program)
    assert len(pieces()) > 1
    assert sum(touches(system_perf, piece) for piece in pieces()) == (12000 if options else 3200)
    assert "faulter" in system_perf("buildid-list", "-i", pieces()[1])


def test_a_signal_cuts_between_what_came_before_and_after(sear, faulter):
    session = Session(sear, *FAULTS, "sh", "-c", f"echo; while read x; do {faulter} 1 $((n += 100)) 0; echo; done")
    for count in (100, 200):
        session.step()
        assert touches(sear, session.switch()) == count
    session.step()
    session.end()
    assert [touches(sear, piece) for piece in pieces()] == [100, 200, 300]
    assert "reference time" in sear("report", "--header-only", "-i", pieces()[1])


def test_names_hold_after_more_programs_than_the_recorder_keeps_track_of(sear, faulter):
    for number in range(300):
        shutil.copy("/bin/true", f"true{number}")
    many = "for p in ./true*; do $p; done"
    session = Session(sear, "-e", "page-faults:u", "-c", "7", "--call-graph=dwarf,4096", "-N", "sh", "-c",
                      f"{many}; echo; read x; {faulter} 1 70 0; for i in 1 2 3; do x=$(echo); done; echo")
    session.switch()
    session.step()
    session.end()
    stacks = folded(sear, pieces()[1])
    assert any(stack.startswith("child;") and stack.endswith(";work;touch_pages") for stack in stacks)
    assert any(stack.startswith("sh;") and "__libc_start_main" in stack for stack in stacks)


def test_only_the_last_pieces_are_kept(sear, faulter):
    Path("out.2000010100000000").write_text("of another run")
    done = sear.run("record", *FAULTS, "-o", "out", "--switch-output=4K", "--switch-max-files", 3, faulter, 1, 900, 0)
    announced = re.findall(r"Dump (\S+)", done.stderr)
    assert len(announced) > 6 and pieces("out") == ["out.2000010100000000", *announced[-3:]]


def test_time_makes_pieces_though_nothing_happens(sear):
    sear("record", "-e", "cpu-clock", "--switch-output=1s", "sh", "-c",
         'until [ "$(ls | wc -l)" -gt 1 ]; do sleep 0.2; done')
    assert len(pieces()) >= 2
    for piece in pieces():
        assert sear("evlist", "-i", piece).startswith("cpu-clock")


def test_a_python_thread_that_waits_through_several_pieces_is_named_in_each(sear):
    Path("app.py").write_text("import sys\ndef crunch():\n    sum(i * i for i in range(1500000))\n"
                              "def idle():\n    sys.stdin.readline()\n"
                              "crunch()\nprint(flush=True)\nidle()\ncrunch()\nprint(flush=True)\n")
    session = Session(sear, "-g", "--off-cpu", "--", sys.executable, "app.py")
    pid = session.process.pid
    state = Path(f"/proc/{Path(f'/proc/{pid}/task/{pid}/children').read_text().split()[0]}/stat")
    while ") S " not in state.read_text():
        time.sleep(0.01)
    for _ in range(3):
        time.sleep(0.3)
        session.switch()
    session.step()
    session.end()
    first, _, waiting, last = (folded(sear, piece) for piece in pieces())
    assert any("crunch (app.py:3)" in stack for stack in first) and any("crunch (app.py:3)" in stack for stack in last)
    assert waiting and all("idle (app.py:5)" in stack and stack.endswith("[blocked]") for stack in waiting)


def test_jit_code_is_named_in_a_later_piece(sear):
    need("node")
    Path("app.js").write_text("function crunch() { let x = 0; for (let i = 0; i < 5e7; i++) x ^= i; return x }\n"
                              "crunch(); console.log(process.pid)\n"
                              "process.stdin.on('data', () => console.log(crunch(), process.pid))")
    session = Session(sear, "-e", "cpu-clock", "--", "node", "--perf-basic-prof", "app.js")
    session.switch()
    session.step()
    session.end()
    for pid in set(sear("script", "-F", "pid", "-i", pieces()[1]).split()):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    assert any("crunch" in stack for stack in folded(sear, pieces()[1]))


def test_each_piece_has_the_formats_of_its_tracepoints(sear):
    if "sched:sched_process_exec" not in sear.run("list", "tracepoint").stdout:
        pytest.skip("tracepoints cannot be read here")
    sear("record", "-e", "sched:sched_process_exec", "--switch-output=1B", "sh", "-c", "/bin/true; /bin/true; :")
    assert sum(sear("script", "-i", piece).count("filename=/bin/true") for piece in pieces()[1:]) == 2


def test_a_name_can_get_a_time_without_switching(sear):
    sear("record", "-e", "cpu-clock", "--timestamp-filename", "-o", "out", "true")
    assert [bool(re.fullmatch(r"out\.20\d{14}", path.name)) for path in Path().glob("out*")] == [True]


@pytest.mark.parametrize("words, complaint", [
    (["--switch-output=10"], "when to switch"), (["--switch-output=0s"], "when to switch"),
    (["--switch-output", "-o", "-"], "not a regular file"), (["--switch-max-files=2"], "--switch-output"),
    (["--switch-output-event=cs"], "switch-output-event"),
    (["--switch-output", "--no-inherit", "-e", "{cpu-clock,page-faults}:S"], "running counts")])
def test_what_cannot_be_cut_is_refused(sear, words, complaint):
    assert complaint in sear.fails("record", *words, "true")
    assert not list(Path().glob("perf.data*"))
