"""`report --stats`, `report -D` and `script -D`, against perf and against how each recording was built."""

import csv
import re

import pytest

from perfdata import CONTEXT_KERNEL, CONTEXT_USER, GUEST_USER, HYPERVISOR, KERNEL, RAW, Recording, padded, text

EVERY_FIELD = """identifier ip tid time addr id stream_id cpu period read callchain raw branch_stack regs_user
    stack_user weight_struct data_src transaction regs_intr phys_addr cgroup data_page_size code_page_size aux"""


def simple(fields="ip tid time period", **attr):
    recording = Recording()
    event = recording.event("cycles", fields, **attr)
    recording.feature("arch", "x86_64")
    recording.comm(7, "worker", time=1)
    recording.mmap(7, 0x1000, 0x1000, "/no/worker", time=2)
    return recording, event


def every_sample_field():
    recording = Recording()
    recording.feature("arch", "x86_64")
    leader = recording.event("leader", EVERY_FIELD, read_format="time_enabled time_running id group lost",
                             branch_sample_type="any hw_index", sample_regs_user=0xff0fff,
                             sample_regs_intr=0x300000003, sample_stack_user=16)
    calls = recording.event("calls", "identifier ip tid time id stream_id cpu read weight callchain branch_stack",
                            read_format="time_enabled id", branch_sample_type="call_stack user")
    recording.comm(7, "worker", time=1)
    recording.mmap(7, 0x1000, 0x1000, "/no/worker", time=2, build_id=b"abcd")
    branches = [(1, 2, dict(mispred=1, cycles=7, type=kind, spec=kind % 4, priv=1)) for kind in range(15)]
    branches += [(3, 4, dict(predicted=1, in_tx=1, abort=1, type=15, new_type=kind)) for kind in range(8)]
    recording.sample(leader, pid=7, ip=0x1234, time=10, addr=5, cpu=1, period=3, read=[(5, 100, 1), (6, 200, 2)],
                     time_enabled=8, time_running=9, callchain=[CONTEXT_USER, 0x1234, 0x1300], raw=b"abc",
                     branch_stack=branches, regs_user=list(range(20)), regs_intr=[1, 2, 3, 4], stack_user=b"x" * 16,
                     weight_struct=(1, 20, 30), data_src=0x55, transaction=0x77, phys_addr=0x99, cgroup=4,
                     data_page_size=4096, code_page_size=2 << 20, aux=b"12345678")
    recording.sample(leader, pid=7, ip=0x1234, time=11, read=[(5, 100, 1), (9, 200, 2)])
    recording.sample(calls, pid=7, ip=0x9234, time=12, read=[(50, 200, 0)], weight=77,
                     callchain=[CONTEXT_KERNEL, 5, CONTEXT_USER, 0x1234], branch_stack=[(1, 2, {}), (3, 4, {})])
    for value, mode in enumerate((KERNEL, HYPERVISOR, GUEST_USER), 60):
        recording.sample(calls, pid=8, ip=0x9234, time=13, read=[(value, 200, 0)], misc=mode)
    return recording


def every_kernel_record():
    recording, event = simple("identifier ip tid time id cpu period", read_format="time_enabled time_running id")
    pack, words = recording.pack, recording.words
    recording.sample(event, pid=7, ip=0x1234, time=3)
    recording.mmap(7, 0x3000, 0x1000, "/no/old", kind="mmap", time=4)
    recording.task("fork", 9, 9, 7, time=5)
    recording.task("exit", 9, 9, 7, time=6)
    for time, (kind, body, misc) in enumerate([
        ("lost", words(100, 5), 0), ("throttle", words(1, 100, 3), 0), ("unthrottle", words(1, 100, 3), 0),
        ("read", pack("ii", 7, 7) + words(5, 8, 9, 100), 0), ("aux", words(16, 32, 0), 0), ("aux", words(1, 2, 7), 0),
        ("itrace_start", pack("ii", 7, 8), 0), ("lost_samples", words(4), 0), ("lost_samples", words(6), 1 << 15),
        ("switch", b"", 0), ("switch", b"", 0x6000), ("switch_cpu_wide", pack("ii", 1, 2), 0x2000),
        ("namespaces", pack("ii", 7, 7) + words(7, *range(14)), 0),
        ("ksymbol", pack("QIHH", 0xffff0000, 16, 1, 0) + text("bpf_x"), 0),
        ("bpf_event", pack("HHI", 1, 0, 4) + b"12345678", 0), ("cgroup", words(4) + text("/a/b"), 0),
        ("text_poke", padded(pack("QHH", 0xffff0004, 18, 3) + bytes(range(21))), KERNEL),
        ("text_poke", padded(pack("QHH", 0x77, 0, 1) + b"x"), KERNEL), ("aux_output_hw_id", words(17), 0),
    ], 10):
        recording.record(kind, body, misc, pid=7, time=time)
    return recording


def every_tool_record(with_counts=True):
    recording, event = simple()
    pack, words = recording.pack, recording.words
    records = [
        ("id_index", words(1, 100, 0, -1, 7)), ("id_index", words(1, 100, 0, -1, 7, 0, 3)),
        ("auxtrace_error", pack("IIiiiIQQ", 1, 2, 3, 4, 5, 1, 0x66, 1234567890123) + text("bad", 64)),
        ("auxtrace_error", pack("IIiiiIQQ", 1, 2, 3, 4, 5, 2, 0x66, 0) + text("bad", 64) + pack("ii", 3, 4)),
        ("auxtrace_error", pack("IIiiiIQ", 0, 2, 3, 4, 5, 0, 0x66) + text("old")),
        ("thread_map", words(2, 5) + text("a", 16) + words(6) + text("b", 16)),
        ("cpu_map", padded(pack("HHHHHH", 0, 4, 0, 1, 2, 5))), ("cpu_map", padded(pack("HHHI", 1, 1, 4, 0x1d))),
        ("cpu_map", padded(pack("HHH4xQ", 1, 1, 8, 0x1d << 40))), ("cpu_map", pack("HBBHH", 2, 1, 0, 2, 5)),
        ("event_update", words(0, 100) + text("J")), ("event_update", words(1, 100) + pack("d", 0.25)),
        ("event_update", words(2, 100) + text("cycles")),
        ("event_update", words(3, 100) + pack("HBBHH", 2, 0, 0, 0, 3)),
        ("time_conv", words(1, 2, 3)), ("time_conv", words(1, 2, 3, 4, 5, 0x0101)), ("finished_init", b""),
        ("build_id", pack("i20sB3x", -1, b"abcd", 4) + text("/no/other")), ("finished_round", b""),
        ("stat_config", words(3, 0, 1, 1, 1000, 2, 1)),
    ]
    if with_counts:
        records += [("stat", pack("QII", 100, 1, 2) + words(3, 4, 5)), ("stat_round", words(1, 99))]
    for kind, body in records:
        recording.record(kind, body)
    recording.sample(event, pid=7, ip=0x1234, time=3)
    return recording


def rounds():
    """The sample at time 15 comes two rounds late."""
    recording, event = simple("ip tid time cpu period")
    for times in ([30, 10], [20, 50, 30], [60, 40], [15, 70], [], [65]):
        for time in times:
            recording.sample(event, pid=7, ip=0x1000 + time, time=time)
        recording.record("finished_round")
    return recording


def untimed():
    recording, event = simple("ip tid period", sample_id_all=0)
    recording.sample(event, pid=7, ip=0x1234)
    recording.comm(7, "renamed")
    recording.sample(event, pid=7, ip=0x1238)
    return recording


def branch_profile():
    recording, event = simple("ip tid time period branch_stack", branch_sample_type="any")
    recording.feature("branch_stack")
    recording.sample(event, pid=7, ip=0x1234, time=5, branch_stack=[(0x1001, 0x1002, {}), (0x1003, 0x1004, {})])
    return recording


def compressed():
    recording = rounds()
    recording.compress(chunk_size=200)
    return recording


def group():
    recording = Recording()
    leader, _ = (recording.event(name, "ip tid time id period read", read_format="id group") for name in "ab")
    recording.event("idle", "ip tid time id period read", read_format="id group")
    for time, values in enumerate([(5, 6), (5, 9), (7, 9), (8, 12)], 1):
        recording.sample(leader, pid=7, ip=0x1234, time=time, read=[(values[0], 100, 0), (values[1], 200, 0)])
    return recording


BUILDERS = [every_sample_field, every_kernel_record, every_tool_record, rounds, untimed, branch_profile, compressed,
            group]


def output_of(perf, *args, **options):
    """perf's warning of a recording without times goes to standard output."""
    return re.sub(r"(?m)^WARNING: No sample_id_all.*\n", "", perf(*args, **options))


@pytest.mark.parametrize("flags", [["--stats"], ["--stats", "--no-skip-empty"], ["-D"], ["-D", "--disable-order"]],
                         ids=" ".join)
@pytest.mark.parametrize("builder", BUILDERS)
def test_report_prints_what_perf_prints(sear, perf, builder, flags):
    builder().write()
    assert sear("report", *flags) == output_of(perf, "report", *flags)


@pytest.mark.parametrize("flag", ["-D", "--dump-unsorted-raw-trace"])
@pytest.mark.parametrize("builder", [every_kernel_record, lambda: every_tool_record(with_counts=False), untimed, group])
def test_script_puts_each_samples_line_after_its_dump(sear, perf, builder, flag):
    builder().write()
    assert sear("script", flag) == output_of(perf, "script", flag)


@pytest.mark.parametrize("command", ["report", "script"])
def test_pipe_is_dumped_as_perf_dumps_it(sear, perf, command):
    stream = every_kernel_record().pipe_bytes()
    assert sear(command, "-D", "-i", "-", input=stream, text=False) == perf(command, "-D", "-i", "-", input=stream,
                                                                            text=False)


def test_branch_counters_are_dumped_with_their_width(sear, perf):
    recording, event = simple("ip tid time period branch_stack", type=RAW, branch_sample_type="any counters")
    recording.feature("pmu_mappings", [(RAW, "cpu")])
    recording.feature("cpu_pmu_caps", [("branch_counter_nr", "4"), ("branch_counter_width", "2")])
    recording.sample(event, pid=7, ip=0x1234, time=5, branch_stack=[(1, 2, {}), (3, 4, {})], branch_counters=[9, 27])
    recording.write()
    assert sear("report", "-D") == perf("report", "-D")


@pytest.mark.parametrize("flags", [["-g"], ["--call-graph", "dwarf,64"], ["-z"], ["-s"], ["--threads"]], ids=" ".join)
def test_recording_of_perf_is_dumped_as_perf_dumps_it(sear, perf, flags):
    loop = "i=0; while [ $i -lt 9000 ]; do i=$((i+1)); done"
    if perf.run("record", "-e", "cpu-clock:u", "-o", "perf.data", *flags, "sh", "-c", loop).returncode:
        pytest.skip("perf cannot record here")
    for flag in ("--stats", "-D"):
        assert sear("report", flag) == re.sub(r"/tmp/perf-vdso\.so-\w+", "[vdso]", perf("report", flag))


def test_stats_give_the_samples_of_each_public_recording(sear, corpus):
    with open(corpus / "MANIFEST.tsv", newline="") as manifest:
        rows = [row for row in csv.DictReader(manifest, delimiter="\t") if row["file"].endswith(".data")]
    assert rows
    counts = {}
    for row in rows:
        found = re.search(r" SAMPLE events: +(\d+) ", sear("report", "--stats", "-f", "-i", corpus / row["file"]))
        counts[row["file"]] = found[1] if found else "0"
    assert counts == {row["file"]: row["SAMPLE records"] for row in rows}


def test_unknown_types_are_counted_and_dumped(sear):
    recording, event = simple()
    recording.record(40, recording.words(1), time=3)
    recording.record(40000, b"private!")
    recording.sample(event, pid=7, ip=0x1234, time=4)
    recording.write()
    dump = sear("report", "-D")
    assert dump.count("PERF_RECORD_UNKNOWN") == 2 and "private!" in dump and "0x1234 period: 1" in dump
    assert re.search(r"TOTAL events: +5\n.*UNKNOWN events: +2 ", sear("report", "--stats"), re.S)


def test_read_record_follows_the_events_format(sear):
    recording, _ = simple(read_format="time_enabled id lost")
    recording.record("read", recording.pack("ii", 7, 7) + recording.words(5, 8, 100, 2), time=3)
    recording.write()
    dump = sear("report", "-D")
    assert ": 7 7 cycles 5\n... time enabled : 8\n... id           : 100\n... lost         : 2\n" in dump


def test_deferred_call_chain_is_dumped(sear):
    recording, _ = simple()
    recording.record("callchain_deferred", recording.words(0x51, 1, 0x1234), time=3)
    recording.write()
    assert "DEFERRED: cookie 0x51\n... FP chain: nr:1\n.....  0: 0000000000001234\n" in sear("report", "-D")


def test_names_neither_forge_lines_nor_drive_a_terminal(sear):
    evil = "a\nforged\x1b[2J"
    recording = Recording()
    event = recording.event(evil, "ip tid time period")
    recording.comm(7, evil, time=1)
    recording.mmap(7, 0x1000, 0x1000, "/" + evil, time=2)
    recording.record("cgroup", recording.words(1) + text(evil), time=3)
    recording.record("read", recording.words(7, 1), time=3)
    recording.record("event_update", recording.words(0, 100) + text(evil))
    recording.sample(event, pid=7, ip=0x1234, time=4)
    recording.write(evil)
    for command in (["report", "-D"], ["report", "--stats"], ["script", "-D"]):
        printed = sear(*command, "-i", evil)
        assert "a?forged?[2J" in printed and "\nforged" not in printed and "\x1b" not in printed


def test_sample_that_ends_early_is_dumped_as_far_as_it_goes(sear):
    recording, event = simple("ip tid time period callchain branch_stack")
    recording.sample(event, pid=7, ip=0x1234, time=3, callchain=[0x1234], branch_stack=[])
    recording.records[-1] = recording.records[-1][:-8] + recording.words(1 << 40)
    recording.sample(event, pid=7, ip=0x1238, time=4)
    recording.write()
    dump = sear("report", "-D")
    assert ".....  0: 0000000000001234\n ... malformed: " in dump and "0x1238 period: 1" in dump


@pytest.mark.parametrize("builder", [every_sample_field, every_kernel_record, every_tool_record])
def test_every_record_is_dumped_wherever_it_is_cut(sear, builder):
    recording = builder()
    recording.records = [whole[:6] + recording.pack("H", size) + whole[8:size]
                         for whole in recording.records for size in range(8, len(whole), 4)]
    recording.write()
    assert sear("report", "-D").count("]: event: ") == len(recording.records)


def test_records_before_a_broken_header_are_dumped(sear):
    recording, event = simple()
    recording.sample(event, pid=7, ip=0x1234, time=3)
    recording.records.append(recording.pack("IHH", 9, 0, 0))
    recording.write()
    done = sear.run("report", "-D")
    assert done.returncode and "impossible size" in done.stderr and "0x1234 period: 1" in done.stdout
    assert "perf.data" in done.stderr
