"""What holds for every recording, tried on random ones. A test's seed is in its name, and makes it repeatable."""

import random
from collections import Counter
from pathlib import Path

import pytest

from perfdata import CONTEXT_USER, SOFTWARE, Recording

NEEDED = "identifier ip tid time cpu period callchain"
OPTIONAL = "addr id stream_id raw branch_stack weight data_src transaction phys_addr data_page_size".split()
LISTING = ["script", "--ns", "-G", "-F", "comm,pid,tid,cpu,time,period,ip,dso"]
VIEWS = [LISTING, ["script", "--show-task-events", "--show-mmap-events"], ["report", "--stdio", "-n"],
         ["flame", "-o", "-"], ["export", "--to", "pprof", "-o", "-"]]
PAGE = 0x1000


class Scene:
    """Processes that fork, change their names and map files over each other, and what each sample must then show."""

    def __init__(self, seed, samples, ballast=0):
        self.random = random.Random(seed)
        self.recording = Recording(self.random.choice("<>"), self.random.choice([112, 128, 136]))
        self.is_pipe, self.ballast = bool(seed % 2), ballast
        fields = " ".join([NEEDED, *self.random.sample(OPTIONAL, 3), "raw" * bool(ballast)])
        self.events = [self.recording.event(f"event{config}", fields, type=SOFTWARE, config=config,
                                            branch_sample_type="any" * ("branch_stack" in fields))
                       for config in range(self.random.randint(1, 3))]
        self.time, self.names, self.files = 1, {}, {}
        self.lines, self.last_records, self.weights = [], [], Counter()
        self.rename(1)
        for page in range(1, 5):
            self.map(1, page)
        while len(self.lines) < samples:
            self.time += self.random.randint(1, 999)
            step, = self.random.choices([self.sample, self.rename, self.map, self.fork, self.round], [20, 1, 2, 1, 1])
            step(self.random.choice(list(self.names)))

    def rename(self, pid):
        self.names[pid] = f"name{self.random.randrange(9)}"
        self.recording.comm(pid, self.names[pid], time=self.time)

    def map(self, pid, page=0):
        page, path = page or self.random.randint(1, 4), f"/absent/file{self.random.randrange(9)}"
        self.files.setdefault(pid, {})[page] = path
        self.recording.mmap(pid, page * PAGE, PAGE, path, time=self.time)

    def fork(self, parent):
        pid = len(self.names) + 1
        self.names[pid], self.files[pid] = self.names[parent], dict(self.files[parent])
        self.recording.task("fork", pid, pid, parent, self.time)

    def round(self, _):
        self.recording.record("finished_round")

    def sample(self, pid):
        event, cpu, period = self.random.choice(self.events), self.random.randrange(4), self.random.randint(1, 10**9)
        chain = [self.random.randrange(PAGE + 8, 5 * PAGE, PAGE // 4) for _ in range(self.random.randint(1, 6))]
        self.recording.sample(event, pid=pid, cpu=cpu, time=self.time, period=period, ip=chain[0],
                              callchain=[CONTEXT_USER, *chain], raw=bytes(self.random.randint(0, self.ballast)))
        paths = [self.files[pid][address // PAGE] for address in chain]
        self.lines.append(f"{self.names[pid]} {pid}/{pid} [{cpu:03}] 0.{self.time:09}: {period} {chain[0]:x} "
                          f"({paths[0]})")
        self.last_records.append(self.recording.records[-1])
        if event is self.events[0]:
            self.weights[";".join([self.names[pid], *(f"[{Path(path).name}]" for path in reversed(paths))])] += period

    def bytes(self):
        return self.recording.pipe_bytes() if self.is_pipe else self.recording.file_bytes()

    def write(self):
        return self.recording.write(pipe=self.is_pipe)


def listing(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def weights(sear, path, *flags):
    lines = sear("flame", "--folded", "-i", path, *flags).splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


@pytest.mark.parametrize("seed", range(12))
def test_samples_are_read_as_written_and_as_sear_rewrote_them(sear, seed):
    scene = Scene(seed, 150)
    if seed % 3 == 0:
        scene.recording.compress(scene.random.randint(50, 5000))
    assert listing(sear(*LISTING, "-i", scene.write())) == scene.lines
    sear("inject", "-i", "perf.data", "-o", "copy.data")
    assert listing(sear(*LISTING, "-i", "copy.data")) == scene.lines
    piped = sear("inject", "-i", "perf.data", text=False)
    assert listing(sear(*LISTING, "-i", "-", input=piped, text=False).decode()) == scene.lines


@pytest.mark.parametrize("seed", range(6))
def test_stacks_keep_their_weights_through_every_format_that_sear_reads(sear, seed):
    scene = Scene(seed, 150)
    assert weights(sear, scene.write(), "-e", "event0") == scene.weights
    for name in "pprof", "folded":
        sear("export", "--to", name, "-e", "event0", "-o", name)
        assert weights(sear, name) == scene.weights
    Path("text").write_text(sear("script"))
    assert weights(sear, "text", "-e", "event0") == scene.weights


@pytest.mark.parametrize("seed", range(6))
def test_any_truncation_gives_just_the_samples_before_it(sear, seed):
    scene = Scene(seed, 30)
    whole = scene.bytes()
    ends = [whole.index(record) + len(record) for record in scene.last_records]
    edges = [scene.random.choice(ends) + step for step in (-8, -1, 0, 1, 8)]
    for size in [*edges, len(whole) - 1, *scene.random.sample(range(len(whole)), 20)]:
        Path("perf.data").write_bytes(whole[:size])
        done = sear.run(*LISTING)
        wanted = scene.lines[:sum(end <= size for end in ends)]
        assert listing(done.stdout) == wanted, f"cut at {size}: {done.stderr}"
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr and not wanted), f"cut at {size}"


@pytest.mark.parametrize("seed", range(2))
def test_any_number_of_threads_gives_the_same_bytes(sear, seed, monkeypatch):
    scene = Scene(seed, 2500, ballast=4000)
    scene.write()
    for view in VIEWS:
        outputs = set()
        for threads in 1, 2, scene.random.randint(3, 16):
            monkeypatch.setenv("SEAR_THREADS", str(threads))
            outputs.add(sear(*view, "-i", "perf.data", text=False))
        assert len(outputs) == 1, view
    assert listing(sear(*LISTING)) == scene.lines
