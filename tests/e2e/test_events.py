"""The event language: what sear asks the kernel for, against perf 6.12 and the kernel's documented encodings."""

import os
import re
import subprocess

import pytest

from support import ROOT, Tool

COMPARED = re.compile(r"type|config|\{ bp_.*|bp_type|exclude_.*|precise_ip|pinned|exclusive")
HARDWARE, CACHE, CORE, ATOM = 0, 3, 4, 10


class Machine:
    """The event sources of a processor that is not here, with two memory controllers."""

    def __init__(self, model, folder):
        keep = 'cp -a "$SYSFS_PATH" "$0" && echo "$PERF_CPUID"'
        cpuid = subprocess.check_output([ROOT / "tools/pretend-cpu", model, "sh", "-c", keep, folder], text=True)
        self.env = {**os.environ, "SYSFS_PATH": str(folder), "PERF_CPUID": cpuid.strip()}
        self.devices = folder / "bus/event_source/devices"
        self.add("breakpoint", {"type": 5})
        for number in (0, 1):
            self.add(f"uncore_imc_{number}", {
                "type": 120 + number, "cpumask": 0, "format/event": "config:0-7", "format/umask": "config:8-15",
                "format/rank": "config1:0-1,4", "format/filter": "config2:8-15", "events/reads": "event=4,umask=3",
                "events/reads.unit": "MiB", "events/reads.scale": "6.1e-5", "events/ranked": "event=6,rank=?"})

    def add(self, pmu, files):
        for name, content in files.items():
            path = self.devices / pmu / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")

    def stat(self, tool, *args):
        return tool.run("stat", "-vv", "-x;", *args, "true", env=self.env).stderr

    def refusal(self, tool, *args):
        return tool.fails("stat", *args, "true", env=self.env)


@pytest.fixture
def machine(scratch):
    return lambda model: Machine(model, scratch / model)


def attributes(log):
    """The first attempt at each distinct event, in order."""
    found = {}
    for block in re.findall(r"perf_event_attr:\n(.*?)---", log, re.S):
        fields = dict(re.split(r"\s\s+", line.strip(), maxsplit=1) for line in block.splitlines())
        attr = {name: int(value.split()[0], 0) for name, value in fields.items() if COMPARED.fullmatch(name)}
        found.setdefault((attr["type"], attr["config"]), attr)
    return found


def rows(log):
    """The unit and the name of each row."""
    cells = [line.split(";") for line in log.splitlines() if line.count(";") > 4]
    return [tuple(row[2:4] if row[0].startswith("CPU") else row[1:3]) for row in cells]


def names(log):
    return [name for _, name in rows(log)]


INTEL = """
    cycles instructions:k ref-cycles:h branches:uk idle-cycles-frontend:I cs:G faults:H task-clock:u cs:D cs:e cs:ppp
    LLC-load-misses L1-dcache-loads:u l1d-read-miss Data-TLB-write node-prefetches r1a2 r1a2/name=x/
    {cs,faults}:u {cs:k,faults}:u {cs:G,faults:H}:k {cs:p,faults}:pp {cs,faults}:D named{cs,faults}
    cpu/event=0x3c/ cpu/event=0x3c,umask=1,inv,cmask=2/u cpu/event=010/ cpu// cpu/cycles/ cpu/cpu-cycles/k
    cpu/instructions/ cpu/branches/ cpu/LLC-loads/ cpu/r1a2/ cpu/r0x1a2,cmask=1/ cpu/edge=1,instructions/
    cpu/config=5,config1=6,config2=7/ cpu/umask=1,config=0xf0/ cpu/event=1,event=2/ software/config=2/ cs/config=2/
    cycles/config1=3/ cpu/event=0xb7,offcore_rsp=0xffffffffffffffff/ cpu/event=1,name=foo/u cpu/event=1,name='a,b=c'/
    cpu/event=1,period=7,metric-id=a/ RESOURCE_STALLS.ANY resource_stalls.any:u resource_stalls.any/cmask=1/u
    cpu/resource_stalls.any/ cpu/umask=2,resource_stalls.any/ cpu/event=resource_stalls.any/
    cycle_activity.stalls_total frontend_retired.dsb_miss LLC-loads/period=5/u cpu/LLC-loads/u r1a2:u
    mem:0x1000 mem:0x1000:w mem:0x1000/8:rw:u mem:0x1000:x mem:0x1000:u mem:4096/2 mem:0x1000/8:w/name=bp/u
""".split()
AMD = "cpu/event=0x28f,umask=3/ cpu/event=0xfff/ r0328f r20000038f op_cache_hit_miss.op_cache_hit".split()
UNCORE = "imc/reads/ reads uncore_imc/reads/ uncore_i*/event=1/ imc/ranked,rank=5/".split()
SINGLE_ROW = "i?c_1/event=1/ imc_1/reads/ uncore_imc_0/event=1,filter=3/ imc/event=1,name=x/".split()


@pytest.mark.parametrize("model, events", [("skylake", INTEL), ("zen3", AMD)], ids=["intel", "amd"])
def test_attributes_names_and_units_are_those_of_perf(sear, perf, machine, model, events):
    cpu = machine(model)
    for event in events:
        ours, theirs = cpu.stat(sear, "-e", event), cpu.stat(perf, "-e", event)
        assert attributes(theirs), event
        assert (event, attributes(ours), rows(ours)) == (event, attributes(theirs), rows(theirs))


def test_uncore_patterns_mean_the_pmus_that_they_mean_to_perf(sear, perf, machine):
    """The PMUs are made up, so nothing opens."""
    cpu = machine("skylake")
    for args in [["-e", event] for event in UNCORE + SINGLE_ROW] + [["--no-merge", "-e", event] for event in UNCORE]:
        ours, theirs = cpu.stat(sear, *args), cpu.stat(perf, *args)
        assert attributes(theirs), args
        assert (args, attributes(ours), rows(ours)) == (args, attributes(theirs), rows(theirs))


def test_a_pattern_for_vendor_events_points_to_list(sear, machine):
    said = machine("skylake").refusal(sear, "-e", "cycle_activity.*")
    assert "tracepoints only" in said and "sear list 'cycle_activity.*'" in said


def test_a_split_field_is_placed_in_both_parts(sear, machine):
    assert list(attributes(machine("zen3").stat(sear, "-e", "cpu/event=0x28f,umask=3/"))) == [(4, 0x20000038f)]


def test_a_raw_number_that_looks_like_a_slip_on_amd_is_kept_and_warned_of(sear, machine):
    amd = machine("zen3")
    log = amd.stat(sear, "-e", "r0328f")
    assert list(attributes(log)) == [(4, 0x328f)]
    assert "r20000038f" in log and "cpu/event=0x28f,umask=0x3/" in log
    assert "AMD" not in amd.stat(sear, "-e", "r20000038f,r76,r003c0,r1f60")
    assert "AMD" not in machine("skylake").stat(sear, "-e", "r0328f")


@pytest.mark.parametrize("args, expected", [
    ("-e cycles", {"cpu_atom/cycles/": (HARDWARE, ATOM << 32), "cpu_core/cycles/": (HARDWARE, CORE << 32)}),
    ("-e LLC-loads",
     {"cpu_atom/LLC-loads/": (CACHE, ATOM << 32 | 2), "cpu_core/LLC-loads/": (CACHE, CORE << 32 | 2)}),
    ("-e cpu_atom/branches/u", {"cpu_atom/branches/u": (HARDWARE, ATOM << 32 | 4)}),
    ("-e inst_retired.any_p:u",
     {"cpu_atom/inst_retired.any_p:u/": (ATOM, 0xc0), "cpu_core/inst_retired.any_p:u/": (CORE, 0xc0)}),
    ("-e cpu_*/event=1/", {"cpu_atom/event=1/": (ATOM, 1), "cpu_core/event=1/": (CORE, 1)}),
    ("-e r1a2", {"cpu_core/r1a2/": (CORE, 0x1a2)}),
    ("--cputype atom -e r1a2", {"cpu_atom/r1a2/": (ATOM, 0x1a2)}),
    ("--cputype core -e cycles,cpu_atom/instructions/",
     {"cpu_core/cycles/": (HARDWARE, CORE << 32), "cpu_atom/instructions/": (ATOM, 0xc0)}),
])
def test_a_hybrid_event_has_its_pmu_in_the_upper_half_of_config(sear, machine, args, expected):
    log = machine("alderlake").stat(sear, *args.split())
    assert set(expected.values()) <= set(attributes(log))
    assert names(log) == list(expected)


@pytest.mark.parametrize("model, args, expected", [
    ("skylake", "-e cpu/event=0x100/", "maximum is 255"),
    ("zen3", "-e cpu/event=0x1000/", "maximum is 4095"),
    ("skylake", "-e cpu/evnt=1/", "Did you mean 'event'?"),
    ("skylake", "-e cpu/colour=1/", "Its fields are any, cmask, edge"),
    ("skylake", "-e resource_stall.any", "Did you mean 'resource_stalls.any'?"),
    ("skylake", "-e cpu/resource_stall.any/", "Did you mean 'resource_stalls.any'?"),
    ("skylake", "-e CYCLES", "Did you mean 'cycles'?"),
    ("skylake", "-e cpv/event=1/", "Did you mean 'cpu'?"),
    ("skylake", "-e imc/ranked/", "needs a value for 'rank'"),
    ("skylake", "-e cpu/cycles,instructions/", "two events"),
    ("skylake", "--cputype atom -e cycles", "not a hybrid"),
    ("alderlake", "-e cpu/event=1/", "Write cpu_core/event=1/"),
    ("alderlake", "--cputype atom -e resource_stalls.sb", "Write cpu_core/resource_stalls.sb/"),
])
def test_a_refusal_says_what_to_write(sear, machine, model, args, expected):
    assert expected in machine(model).refusal(sear, *args.split())


def test_a_syntax_error_has_a_caret_under_its_column(sear):
    for text in ("cs,faults:uZ", "cs," * 60 + "faults:uZ" + ",cs" * 60):
        lines = sear.fails("stat", "-e", text, "true").splitlines()
        assert f"column {text.index('Z') + 1}:" in lines[0]
        assert lines[2].index("^") == lines[1].index("Z")


@pytest.fixture
def tracefs(scratch, monkeypatch):
    for number, name in enumerate(["sched/sched_wakeup", "sched/sched_waking", "sched/sched_switch", "probe/up"]):
        folder = scratch / "tracing/events" / name
        folder.mkdir(parents=True)
        (folder / "id").write_text(f"{60000 + number}\n")
        (folder.parent / "enable").write_text("0\n")
    monkeypatch.setenv("TRACEFS_PATH", str(scratch / "tracing"))


@pytest.mark.parametrize("event, ids", [("sched:sched_switch", [2]), ("s*:sched_wak*:k", [0, 1]), ("probe:up", [3]),
                                        ("sched:*", [0, 1, 2]), ("probe:up:u", [3])])
def test_tracepoints_are_found_by_name_and_by_glob(sear, tracefs, event, ids):
    log = sear.run("stat", "-vv", "-e", event, "true").stderr
    assert sorted(attributes(log)) == [(2, 60000 + number) for number in ids]


@pytest.mark.parametrize("slip", ["sched:sched_swich", "sched_switch", "irq:sched_switch"])
def test_a_mistaken_tracepoint_gets_the_near_one(sear, tracefs, slip):
    assert "Did you mean 'sched:sched_switch'?" in sear.fails("stat", "-e", slip, "true")


def in_own_mounts(script):
    if subprocess.run(["unshare", "-m", "true"], check=False, capture_output=True).returncode:
        pytest.skip("a private mount namespace needs root")
    return lambda tool, *args: Tool("unshare").run("-m", "sh", "-c", script + ' "$@"', "sh", tool.path, *args).stderr


def test_an_unmounted_tracefs_is_explained(sear):
    run = in_own_mounts("umount -a -t tracefs,debugfs; exec")
    assert "mount -t tracefs" in run(sear, "stat", "-e", "sched:sched_switch", "true")


def test_the_kernels_tracepoints_come_in_the_order_of_perf(sear, perf):
    run = in_own_mounts("mount -t tracefs nodev /sys/kernel/tracing 2>/dev/null; exec")
    ours, theirs = (run(tool, "stat", "-vv", "-x;", "-e", "sched:sched_wak*:k", "true") for tool in (sear, perf))
    if not attributes(theirs):
        pytest.skip("the kernel has no tracepoints")
    assert (attributes(ours), names(ours)) == (attributes(theirs), names(theirs))


def test_debug_prints_each_attempt_in_the_layout_of_perf(sear, perf):
    def layout(tool):
        log = tool.run("--debug", "perf-event-open", "stat", "-o", "/dev/null", "-e", "cs", "true").stderr
        own = re.compile(r"  (size|sample_type) ")
        return [re.sub(r"(pid|=) \d+", r"\1 N", line) for line in log.splitlines() if not own.match(line)]

    assert layout(sear) == layout(perf)
    assert "no debug variable 'colour'" in sear.fails("--debug", "colour", "version")
