"""What record can be asked to sample and to store, judged by both perfs and by how the program was built."""

import os
import platform
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, Tool, build, need

PAGES, WRITES, CLOSES = 50, 37, 5
EVERY_FAULT = ["-e", "page-faults:u", "-c", "1"]
STACKS = pytest.mark.parametrize("stacks", [[], ["-g"]], ids=["flat", "unwound"])

pytestmark = pytest.mark.skipif(os.geteuid() != 0 or platform.machine() != "x86_64", reason="needs root on x86-64")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("events") / "known", "-O2", "-fno-optimize-sibling-calls", "-no-pie",
                 PROGRAMS / "known_events.c")


@pytest.fixture
def readers(sear, perf, system_perf):
    return sear, perf, system_perf


def record(sear, *args, **options):
    return sear("record", "-N", *args, **options)


def lines_in(function, reader, fields):
    return [line for line in reader("script", "-G", "-F", f"ip,sym,{fields}").splitlines() if f" {function}" in line]


def first_attribute(tool, options, prefix=()):
    """The fields of the first sampling event that the tool tries to open."""
    said = Tool(Path("env")).run(*prefix, tool.path, "record", "-vv", "-N", "-B", *options.split(), "true").stderr
    block = next(block for block in said.split("perf_event_attr:\n")[1:] if "sample_type" in block)
    fields = dict(re.findall(r"^  (\{.*\}|\w+) +(.*)$", block.split("\n--")[0], re.M))
    fields["sample_type"] = fields["sample_type"].replace("|ID|", "|").removesuffix("|ID")  # of no use with one event
    sears_own = {"size", "build_id", "use_clockid", "clockid", "bpf_event", "exclude_guest", "exclude_callchain_kernel"}
    return {name: value for name, value in fields.items() if name not in sears_own}


@pytest.mark.parametrize("options", [
    "-b", "-j any_call,u,save_type", "-j cond,ind_jmp,k", "--call-graph lbr", "-d -W --phys-data", "-R -T -s -i",
    "--data-page-size --code-page-size --sample-cpu", "--user-regs=ax,R15 -I", "--all-user", "--all-kernel",
    "--call-graph fp --kernel-callchains", "--switch-events --namespaces --all-cgroups", "--running-time --transaction",
    "-e cycles:P", "-e cycles/branch_type=any_ret,period=77,no-inherit/"])
def test_attributes_are_perfs(sear, perf, options):
    options = options if "-e " in options else f"-e cycles {options}"
    ours, theirs = first_attribute(sear, options), first_attribute(perf, options)
    if "-s" in options.split() or "--running-time" in options:
        theirs["read_format"] = theirs["read_format"].removesuffix("|LOST")
    assert ours == theirs


@pytest.mark.parametrize("model, event", [("skylake", "br_inst_retired.near_call:pp -b"),
                                          ("skylake", "cycle_activity.stalls_total"),
                                          ("zen3", "cpu/event=0x28f,umask=3/ -c 1000")])
def test_attributes_of_another_processor_are_perfs(sear, perf, model, event):
    ours, theirs = (first_attribute(tool, f"-e {event}", [ROOT / "tools/pretend-cpu", model]) for tool in (sear, perf))
    for fields in ours, theirs:
        fields["config"] = fields["config"].split()[0]
    assert ours == theirs


@STACKS
def test_addresses_and_registers_are_those_of_the_access(sear, readers, program, stacks):
    start = int(record(sear, *EVERY_FAULT, *stacks, "-d", "-W", "-R", "--data-page-size", "--code-page-size",
                       "--user-regs=ip,flags,ss", "-Iip", program), 16)
    for reader in readers:
        lines = lines_in("touch", reader, "addr")
        assert [int(line.split()[0], 16) for line in lines] == [start + 4096 * page for page in range(PAGES)]
        for fields, expected in (("uregs", r"(\w+) touch +ABI:2 +IP:0x\1 +FLAGS:0x\w+ +SS:0x2b *$"),
                                 ("iregs", r"(\w+) touch +ABI:2 +IP:0x\1 *$"), ("code_page_size", " 4K")):
            assert sum(bool(re.search(expected, line)) for line in lines_in("touch", reader, fields)) == PAGES
        if stacks:
            assert len(re.findall(r" touch\n.* main\n", reader("script", "-F", "ip,sym"))) == PAGES


@STACKS
def test_a_breakpoint_samples_every_write(sear, readers, program, stacks):
    address = re.search(r"(\w+) B watched", Tool(Path("nm"))(program))[1]
    record(sear, "-e", f"mem:0x{address}/8:w:u", *stacks, program)
    for reader in readers:
        assert len(lines_in("write_watched", reader, "tid")) == WRITES


@STACKS
def test_a_leaders_samples_carry_its_members_counts(sear, readers, program, stacks):
    record(sear, "-e", "{page-faults,minor-faults}:Su", "-c", "10", *stacks, program)
    for reader in readers:
        rows = [line.split() for line in reader("report", "--stdio", "--group", "--no-children", "-g", "none", "-F",
                                                "period,sym").splitlines()]
        assert [str(PAGES), str(PAGES), "[.]", "touch"] in [row[:4] for row in rows]
        assert len(lines_in("touch", reader, "event")) == 2 * PAGES // 10


def test_a_counter_that_cannot_sample_is_read_with_a_leader(sear, readers, program):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("there is no msr PMU")
    assert ":S" in sear.fails("record", "-e", "msr/tsc/", program)
    record(sear, "-e", "{page-faults,msr/tsc/}:S", "-c", "1", "-g", program)
    for reader in readers:
        assert sum("msr/tsc/" in line for line in lines_in("touch", reader, "event")) == PAGES


def test_a_weak_group_that_cannot_open_is_split(sear, program):
    one_counter = Tool(build("forbid_groups", PROGRAMS / "forbid_groups.c"))
    assert ":W" in one_counter.fails(sear.path, "record", "-e", "{page-faults,minor-faults}", program)
    one_counter(sear.path, "record", "-N", "-e", "{page-faults,minor-faults}:WS", "-c", "1", "-g", program)
    assert len(lines_in("touch", sear, "event")) == 2 * PAGES


def test_each_event_has_its_own_kind_of_stack(sear, readers, program):
    record(sear, "-e", "page-faults/call-graph=dwarf,stack-size=4096/u,minor-faults/call-graph=no/u", "-c", "1", "-g",
           program)
    for reader in readers:
        text = reader("script", "-F", "event,ip,sym")
        assert len(re.findall(r"page-faults.*\n.* touch\n.* main\n", text)) == PAGES
        assert len(re.findall(r"minor-faults.* touch\n", text)) == PAGES


@pytest.mark.parametrize("part, in_kernel", [("--kernel-callchains", True), ("--user-callchains", False)])
def test_a_stack_can_be_cut_to_one_side(sear, perf, part, in_kernel):
    record(sear, "-e", "context-switches", "-c", "1", "-g", part, "sleep", "0.01")
    assert {int(address, 16) >= 1 << 63 for address in perf("script", "-F", "ip").split()} == {in_kernel}


@pytest.fixture
def hybrid(monkeypatch):
    """Two kinds of core, with a CPU each, whose events the kernel takes for software events."""
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("CPUs 0 and 1 are not both available")
    for cpu, name in enumerate(["cpu_core", "cpu_atom"]):
        files = {"type": 1, "cpus": cpu, "format/event": "config:0-7", "events/misses": "event=2", "caps/branches": 32}
        for path, text in files.items():
            file = Path("sys/bus/event_source/devices", name, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{text}\n")
    return {**os.environ, "SYSFS_PATH": str(Path("sys").resolve())}


@pytest.mark.parametrize("options, cpu, expected", [
    ([], 0, {"cpu_core": PAGES}), ([], 1, {"cpu_atom": PAGES}),
    (["--cputype", "atom"], 0, {}), (["--cputype", "atom"], 1, {"cpu_atom": PAGES})])
def test_each_kind_of_core_samples_on_its_own_cpus(sear, readers, program, hybrid, options, cpu, expected):
    record(sear, *options, "-e", "misses", "-c", "1", "-g", "taskset", "-c", cpu, program, env=hybrid)
    for reader in readers:
        assert Counter(line.split("/")[0].strip() for line in lines_in("touch", reader, "event")) == expected
        assert "cpu_atom pmu capabilities: branches=32" in reader("report", "--header-only")


@STACKS
def test_tracepoints_are_printed_from_the_formats_in_the_file(sear, readers, program, stacks):
    need("unshare")
    mounted = ["-m", "sh", "-c", 'mount -t tracefs none tracing && TRACEFS_PATH=$PWD/tracing exec "$@"', "sh"]
    os.mkdir("tracing")
    unshare = Tool(Path("unshare"))
    if unshare.run(*mounted, "test", "-d", "tracing/events/syscalls").returncode:
        pytest.skip("tracefs cannot be mounted, or has no system calls")
    unshare(*mounted, sear.path, "record", "-N", *stacks, "-e", "syscalls:sys_enter_close", "--filter", "fd >= 1000",
            "-e", "sched:sched_process_ex*", program)
    for reader in readers:
        text = reader("script")
        assert [int(fd, 16) for fd in re.findall(r"sys_enter_close: fd: (\w+)", text)] == [*range(1000, 1000 + CLOSES)]
        assert "sched_process_exit: comm=known" in text
        assert text.count("close_nothing") == (CLOSES if stacks else 0)


@pytest.mark.parametrize("delay, touches", [("100", PAGES), ("60000", 0), ("0-1,60000-60001", 0)])
def test_only_what_follows_the_delay_is_sampled(sear, perf, program, delay, touches):
    record(sear, *EVERY_FAULT, "-g", "-D", delay, "sh", "-c", f"sleep 0.5; {program}")
    assert len(re.findall(r" touch\n.* main\n", perf("script", "-F", "ip,sym"))) == touches


def test_control_switches_events_and_stops_the_recording(sear, readers, program):
    os.mkfifo("ctl")
    os.mkfifo("ack")
    script = f"""say() {{ echo "$@" >ctl; read answer <ack; }}
        {program}; say enable; {program}; say disable page-faults; {program}; say enable; {program}
        say stop; exec sleep 600"""
    record(sear, *EVERY_FAULT, "-D", "-1", "--control", "fifo:ctl,ack", "sh", "-c", script)
    for reader in readers:
        assert len(lines_in("touch", reader, "tid")) == 2 * PAGES


def test_the_chosen_clock_stamps_the_samples(sear, perf):
    now = int(record(sear, *EVERY_FAULT, "-g", "-k", "CLOCK_REALTIME", "date", "+%s"))
    assert abs(float(perf("script", "-F", "time").split(":")[0]) - now) < 60
    assert "clockid: realtime (0)" in perf("report", "--header-only")


def test_counts_of_threads_and_their_surroundings_are_stored(sear, readers, program):
    record(sear, *EVERY_FAULT, "-g", "-s", "--switch-events", "--namespaces", "--all-cgroups", "sh", "-c",
           f"{program}; true")
    for reader in readers:
        totals = reader("report", "--stats")
        assert all(f" {kind} events:" in totals for kind in ("READ", "SWITCH", "NAMESPACES"))
        assert len(lines_in("touch", reader, "tid")) == PAGES


def test_a_running_process_gets_its_namespaces(sear, perf):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as cat:
        record(sear, *EVERY_FAULT, "--namespaces", "-p", cat.pid, "true")
    assert hex(os.stat("/proc/self/ns/net").st_ino) in perf("script", "--show-namespace-events")


@pytest.mark.parametrize("options, said", [
    ("-e cpu-clock -b", "LBR"), ("-j sideways", "any_call"), ("-b -j u", "only one"), ("-I?", "AX BX CX"),
    ("--user-regs=ds", "'ds'"), ("-k sundial", "monotonic"), ("-D 20-10", "ascending"), ("-e cs -G /", "-a"),
    ("-e duration_time", "sear stat"), ("-e cs/nr=1/", "'nr'"), ("-e cs/time=0/", "time=0"),
    ("-e mem:0x1001/8:w", "divides"), ("-e mem:0x1000:r", ":rw"), ("-e cs --filter a", "tracepoints"),
    ("-b --call-graph lbr", "either")])
def test_a_refusal_names_the_blocker(sear, options, said):
    assert said in sear.fails("record", *options.split(), "touch", "ran")
    assert not Path("ran").exists()
