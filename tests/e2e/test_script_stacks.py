"""Samples and stacks that are put together from several parts of a built recording."""

import platform
import re
from pathlib import Path

import pytest

from perfdata import CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_USER_DEFERRED, KERNEL, Recording
from script_support import agreed, started
from support import build

IN_KERNEL = 0xffffffff81000100
both_ways = pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])


def stacks(text):
    return [[int(address, 16) for address in re.findall(r"\t *(\w+)", sample)]
            for sample in text.split("\n\n") if sample.strip()]


@both_ways
def test_a_leader_gives_each_member_that_advanced_a_sample(sear, perf, pipe):
    recording = Recording()
    shared = dict(sample_type="ip tid time id period read", read_format="id group")
    leader = recording.event("cycles", **shared)
    member = recording.event("instructions", config=1, sample_period=0, **shared)
    recording.feature("group_desc", [("{anon_group}", 0, 2)])
    recording.comm(7, "worker")
    for time, cycles, instructions in ((10, 100, 40), (20, 250, 40), (30, 300, 47)):
        recording.sample(leader, pid=7, ip=0x1100, time=time,
                         read=[(cycles, leader.ids[0], 0), (instructions, member.ids[0], 0)])
    printed = agreed(sear, perf, recording, "-F period,event", pipe)
    assert printed.split() == "100 cycles: 40 instructions: 150 cycles: 50 cycles: 7 instructions:".split()


@both_ways
def test_the_calls_that_the_processor_kept_are_the_user_stack(sear, perf, pipe):
    recording, event = started("callchain branch_stack", branch_sample_type="user call_stack no_flags no_cycles")
    calls = [(0x1210, 0x1100, {}), (0x1310, 0x1200, {})]
    recording.sample(event, pid=7, ip=0x1108, time=10, callchain=[CONTEXT_USER, 0x1108, 0x1999], branch_stack=calls)
    recording.sample(event, KERNEL, pid=7, ip=IN_KERNEL, time=20, branch_stack=calls,
                     callchain=[CONTEXT_KERNEL, IN_KERNEL, CONTEXT_USER, 0x1108])
    recording.sample(event, KERNEL, pid=7, ip=IN_KERNEL, time=40, callchain=[CONTEXT_KERNEL, IN_KERNEL],
                     branch_stack=calls)
    printed = agreed(sear, perf, recording, pipe=pipe)
    assert stacks(printed)[:2] == [[0x1100, 0x1210, 0x1310], [IN_KERNEL, 0x1100, 0x1210, 0x1310]]


@both_ways
@pytest.mark.parametrize("samples_between", [0, 80000])
def test_a_deferred_user_chain_joins_the_samples_that_wait_for_it(sear, pipe, samples_between):
    recording, event = started("callchain", defer_callchain=1, defer_output=1)
    for time, tid, cookie in ((10, 7, 1), (11, 8, 1), (12, 7, 1), (13, 9, 5)):
        recording.sample(event, KERNEL, pid=7, tid=tid, ip=IN_KERNEL, time=time,
                         callchain=[CONTEXT_KERNEL, IN_KERNEL, CONTEXT_USER_DEFERRED, cookie])
    for time in range(100, 100 + samples_between, 1000):
        recording.sample(event, pid=3, ip=0x1100, time=time, callchain=[CONTEXT_USER, 0x1100])
        recording.records += recording.records[-1:] * 999
        recording.record("finished_round")
    for tid, chain in ((8, [0x1300]), (7, [0x1100, 0x1200])):
        recording.record("callchain_deferred", recording.words(1, len(chain) + 1, CONTEXT_USER, *chain), pid=7, tid=tid,
                         time=10**6)
    source = dict(input=recording.pipe_bytes()) if pipe else {}
    printed = sear("script", "-i", "-" if pipe else recording.write(), "-F", "tid,ip", "--pid", 7, text=False, **source)
    assert stacks(printed.decode()) == [[IN_KERNEL, 0x1100, 0x1200], [IN_KERNEL, 0x1300], [IN_KERNEL, 0x1100, 0x1200],
                                        [IN_KERNEL]]


def test_a_sample_with_no_kept_calls_keeps_its_own_chain(sear):
    recording, event = started("callchain branch_stack", branch_sample_type="user call_stack")
    recording.sample(event, pid=7, ip=0x1108, time=10, callchain=[CONTEXT_USER, 0x1108])
    assert stacks(sear("script", "-i", recording.write())) == [[0x1108]]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is written for x86-64")
def test_the_first_byte_of_a_function_is_a_return_address_only_after_a_call(sear):
    functions = {"dies": "call dies", "after_call": ".fill 11, 1, 0xc3", "pointed_at": "ret"}
    Path("code.s").write_text("".join(f".type {name}, @function\n{name}: {code}\n.size {name}, . - {name}\n"
                                      for name, code in functions.items()))
    program = build("code", "-nostdlib", "-static", "-Wl,-e,0x401000", "-Wl,-Ttext=0x401000", "code.s")
    recording, event = started("callchain")
    recording.mmap(7, 0x401000, 0x1000, str(program), offset=0x1000, kind="mmap", time=3)
    recording.sample(event, pid=7, ip=0x401000, time=10, callchain=[CONTEXT_USER, 0x401000, 0x401005, 0x401010])
    assert sear("script", "-i", recording.write(), "-F", "ip,sym").split()[1::2] == ["dies", "dies", "pointed_at"]


def deep():
    recording, event = started("callchain")
    recording.sample(event, pid=7, ip=0x1000, time=10, callchain=[CONTEXT_USER, *range(0x1000, 0x1000 + 200)])
    return recording


@pytest.mark.parametrize("flags, depth", [("", 127), ("--max-stack 150", 150), ("--max-stack 500", 200)])
def test_a_deep_stack_is_cut_as_in_perf_and_not_in_silence(sear, perf, flags, depth):
    assert len(stacks(agreed(sear, perf, deep(), flags))[0]) == depth
    assert ("--max-stack 0" in sear.run("script", "-i", "perf.data", *flags.split()).stderr) == (not flags)


def test_a_stack_is_whole_on_request(sear):
    assert len(stacks(sear("script", "-i", deep().write(), "--max-stack", 0))[0]) == 200


def test_a_stack_that_sear_unwound_is_whole(sear):
    recording = deep()
    recording.record("ksymbol", recording.pack("QIHH", 0xfe5ea20000000000, 16, 2, 0) + b"[sear:unwound]\0\0")
    assert len(stacks(sear("script", "-i", recording.write()))[0]) == 200
