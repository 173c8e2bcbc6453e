"""Decoding Arm SPE, on packets that the tests lay out. perf 6.12 reading the same file is the reference."""

import os
import random
import struct

import pytest

from arm_spe import (BRANCH, L1D_ACCESS, L1D_REFILL, LOAD, MISPREDICTED, NEOVERSE_N1, OTHER, OTHER_PROCESSOR, STORE,
                     TICK, ZERO, SpeRecording, operation)

THREADS = [(7, 7), (7, 8), (9, 9)]
CODE = 0x400000


def with_threads(**settings):
    recording = SpeRecording(**settings)
    for pid, tid in THREADS:
        recording.comm(pid, f"thread{tid}", tid=tid)
    for pid in 7, 9:
        recording.mmap(pid, CODE, 0x10000, f"/bin/program{pid}")
    return recording


def random_operation(draw, tid, ticks):
    kind = draw.choice([LOAD, STORE, BRANCH, OTHER])
    details = dict(target=CODE + 0x200) if kind == BRANCH else {}
    if kind in (LOAD, STORE):
        details = dict(data=draw.choice([0x5a00ffffa0001000, 0xf2ff000012345678]), physical=0x8000123,
                       source=draw.randrange(16))
    ip = draw.choice([CODE + 4 * draw.randrange(9), 0xffff800010001000])
    record = operation(ip, kind, draw.getrandbits(11), draw.randrange(500), tid=tid, ticks=ticks, **details)
    return record + bytes(draw.randrange(3))


def busy(processor=NEOVERSE_N1, with_context=True, count=200):
    """Two processors, whose threads are known from context packets or else from switch records."""
    draw = random.Random(1)
    recording = with_threads(processor=processor, fields="ip tid time cpu identifier phys_addr")
    for cpu in range(2):
        records, running = [], (0, 0)
        for ticks in range(100 + 3 * cpu, 100 + 10 * count, 10):
            if len(records) % 20 == 0:
                leaving, running = running, draw.choice(THREADS)
                if not with_context:
                    recording.switch(cpu, ticks - 1, leaving, running)
            records.append(random_operation(draw, running[1] if with_context else None, ticks))
        recording.piece(b"".join(records[:count // 2]), cpu)
        recording.piece(b"".join(records[count // 2:]), cpu)
    return recording


def words(text):
    return [line.split() for line in text.splitlines()]


def rows(report):
    return sorted(line.split() for line in report.splitlines() if line.startswith((" ", "# Samples", "# Event")))


def test_a_load_gives_its_address_latency_source_and_thread(sear):
    recording = with_threads()
    recording.piece(operation(CODE + 8, LOAD, L1D_ACCESS | L1D_REFILL, 321, data=0x5a00ffffa0001000, source=0xe, tid=8,
                              ticks=25), cpu=3)
    recording.write()
    context = ["thread8", "7/8", "[003]", "1.000001000:"]
    printed = sear("script", "--ns", "-F", "comm,pid,tid,cpu,time,event,addr,weight,ip")
    assert words(printed) == [[*context, event, "ffffa0001000", "321", "400008"]
                              for event in ("l1d-miss:", "l1d-access:", "memory:")]
    assert "|OP LOAD|LVL RAM hit|" in sear("script", "--itrace=M", "-F", "data_src")


def test_a_missed_branch_gives_its_target(sear):
    recording = with_threads()
    recording.piece(operation(CODE, BRANCH, MISPREDICTED, target=CODE + 0x40, tid=9, ticks=1))
    recording.write()
    assert words(sear("script", "-F", "event,addr,ip")) == [["branch-miss:", "400040", "400000"]]


def test_switch_records_of_single_threads_name_who_ran(sear):
    recording = with_threads()
    for ticks, misc, (pid, tid) in (10, 0, (7, 8)), (20, 1 << 13, (7, 8)), (30, 0, (9, 9)):
        recording.record("switch", misc=misc, pid=pid, tid=tid, cpu=0, time=ZERO + ticks * TICK)
    recording.piece(operation(CODE, ticks=15) + operation(CODE, ticks=35))
    recording.write()
    assert words(sear("script", "-F", "tid,ip,dso")) == [["8", "400000", "(/bin/program7)"],
                                                         ["9", "400000", "(/bin/program9)"]]


@pytest.mark.parametrize("processor, with_context", [(NEOVERSE_N1, True), (OTHER_PROCESSOR, False)])
@pytest.mark.parametrize("options", [
    "--ns -F +pid --show-switch-events", "--itrace=i3ifmtaMb -F hw:tid,period,event,addr,data_src,weight,phys_addr,ip",
    "--itrace=t", "-D"])
def test_script_equals_perfs(sear, perf, processor, with_context, options):
    busy(processor, with_context).write()
    printed = sear("script", *options.split())
    assert printed.count("\n") > 200
    assert printed == perf("script", *options.split())


@pytest.mark.parametrize("options", ["", "--mem-mode", "--itrace=i2i --sort=comm,dso"])
def test_report_equals_perfs(sear, perf, options):
    busy().write()
    report = rows(sear("report", "--stdio", *options.split()))
    assert len(report) > 5
    assert report == rows(perf("report", "--stdio", *options.split()))


def test_a_trace_without_time_stamps_equals_perfs(sear, perf):
    draw, recording = random.Random(2), with_threads(fields="ip tid identifier")
    recording.piece(b"".join(random_operation(draw, None, None) for _ in range(50)), cpu=-1, tid=7)
    recording.write()
    assert sear("script", "--show-task-events") == perf("script", "--show-task-events")


def test_every_packet_is_dumped_as_by_perf(sear, perf):
    recording = SpeRecording()
    recording.piece(b"".join(bytes([0x48 | kind, payload]) for kind in range(4) for payload in range(256)) + bytes(40))
    recording.piece(b"".join(struct.pack("<BI", 0x62, 1 << bit) for bit in range(32)))
    recording.piece(b"".join(bytes([0x20 | high, header]) + bytes(range(1, 9))
                             for high in range(3) for header in range(256)))
    recording.piece(random.Random(3).randbytes(4000))
    recording.write()
    assert sear("report", "-D") == perf("report", "-D")


def test_a_damaged_record_is_an_error_and_the_next_is_decoded(sear):
    recording = with_threads()
    recording.piece(b"\xff" + operation(CODE, tid=7, ticks=1) + operation(CODE + 4, ticks=2))
    recording.write()
    error, sample = sear("script", "-F", "event,ip").splitlines()
    assert error.endswith("time 1.000000040 cpu 0 pid 7 tid 7 ip 0x400000 code 3: Bad packet")
    assert sample.split() == ["memory:", "400004"]


def test_noise_is_survived(sear):
    recording = with_threads()
    for cpu in range(3):
        recording.piece(random.Random(cpu).randbytes(100000), cpu)
    recording.write()
    assert "Bad packet" in sear("script")
    assert "errors" in sear.run("report", "--stdio", "--mem-mode").stderr


def test_a_long_trace_is_in_time_order_from_files_and_pipes_with_any_number_of_threads(sear):
    recording = busy(count=6000)
    recording.write()
    printed = sear("script", "--ns", env=os.environ | {"SEAR_THREADS": "1"})
    times = [line[3] for line in words(printed)]
    assert len(times) > 50000 and times == sorted(times)
    assert sear("script", "--ns", env=os.environ | {"SEAR_THREADS": "5"}) == printed
    assert sear("script", "--ns", "-i", "-", input=recording.pipe_bytes(), text=False).decode() == printed


def test_a_lone_event_without_ids_is_decoded(sear):
    recording = SpeRecording(fields="ip tid time")
    del recording.events[1]
    recording.piece(operation(CODE, events=L1D_ACCESS, tid=7, ticks=1))
    recording.write()
    assert words(sear("script", "-F", "event")) == [["l1d-access:"], ["memory:"]]
