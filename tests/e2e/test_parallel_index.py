"""A mapped file is indexed in stretches, each from a guessed record. No guess may show in any output."""

import os
import re
import struct
from collections import Counter

import pytest

from perfdata import Recording

STRETCH = 2 << 20
SIZE = 4 * STRETCH + 300_000
FIELDS = "identifier ip tid time period callchain regs_user stack_user weight"
BY_THREAD = ["report", "--stdio", "-n", "-g", "none", "--no-children", "-s", "comm"]
COMMANDS = [BY_THREAD, ["report", "--stdio", "--no-children", "-g", "none", "-s", "local_weight,sym"],
            ["report", "--stdio", "-s", "comm"],
            ["script", "-F", "comm,tid,time,period", "--show-task-events", "--show-round-events"]]


class Builder:
    """Samples of a thread that is renamed now and then. `expected` counts them by name."""

    def __init__(self):
        self.recording = Recording()
        self.event = self.recording.event("clock", FIELDS, sample_regs_user=0b11, sample_stack_user=8192)
        self.expected, self.time, self.size = Counter(), 0, 0

    def decoys(self, size):
        """Whole records of a thread that never ran."""
        self.recording.comm(7, "decoy", time=1)
        self.recording.sample(self.event, pid=7, time=2)
        self.recording.record("finished_round")
        pattern = b"".join(self.recording.records.pop() for _ in range(3))
        return pattern * (size // len(pattern))

    def fill(self, until, stack=b"", **values):
        records = self.recording.records
        while self.size < until:
            start, name = len(records), f"name{self.time // 100 % 7}"
            if self.time % 100 == 0:
                self.recording.record("finished_round")
                self.recording.comm(7, name, time=self.time + 1)
            self.time += 1
            self.recording.sample(self.event, pid=7, ip=0x1000 + self.time % 5, time=self.time, regs_user=[1, 2],
                                  stack_user=stack, weight=self.time % 3 + 1, **values)
            self.expected[name] += 1
            self.size += sum(map(len, records[start:]))
        return self

    def auxtrace(self, payload):
        self.recording.record("auxtrace", self.recording.words(len(payload), 0, 0, 0, 0), payload=payload)
        self.size += len(self.recording.records[-1])


def outcome(sear, command, threads):
    done = sear.run(*command, "-i", "perf.data", env=os.environ | {"SEAR_THREADS": str(threads)})
    return done.returncode, done.stdout, done.stderr


def agreed(sear):
    """The outcome of the first command. With one thread nothing is guessed."""
    serial = [outcome(sear, command, 1) for command in COMMANDS]
    for threads in 2, 5:
        assert [outcome(sear, command, threads) for command in COMMANDS] == serial
    return serial[0]


def counts(report):
    return {name: int(count) for count, name in re.findall(r"^ +[\d.]+% +(\d+) +(\S+)", report, re.MULTILINE)}


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("tail", [b"", bytes(8)], ids=["decoys lead to a record", "decoys lead nowhere"])
def test_stack_copies_that_imitate_records_are_not_read_as_records(sear, pipe, tail):
    builder = Builder()
    # The last decoy covers the size and the weight that end the sample.
    builder.fill(SIZE, builder.decoys(8000) + (tail or struct.pack("IHH", 14, 0, 24)))
    builder.recording.write(pipe=pipe)
    assert counts(agreed(sear)[1]) == builder.expected


@pytest.mark.parametrize("payload_size", [40_000, 2 * STRETCH + 8])
def test_trace_payload_that_imitates_records_across_stretches_is_passed_over(sear, payload_size):
    builder = Builder()
    builder.fill(STRETCH - 20_000, bytes(4000))
    builder.auxtrace(builder.decoys(payload_size))
    builder.fill(SIZE, bytes(4000)).recording.write()
    assert counts(agreed(sear)[1]) == builder.expected


def test_records_off_alignment_are_all_found(sear):
    builder = Builder().fill(STRETCH + 5000, bytes(4000))
    builder.recording.record(200, b"odd")
    builder.fill(SIZE, builder.decoys(4000)).recording.write()
    assert counts(agreed(sear)[1]) == builder.expected


@pytest.mark.parametrize("stretch", range(1, 5))
def test_file_cut_in_any_stretch_keeps_its_whole_records(sear, stretch):
    builder = Builder()
    stack = builder.decoys(4000)
    expected = builder.fill(stretch * STRETCH + 1000 * stretch, stack).expected.copy()
    whole = builder.size
    data = builder.fill(SIZE, stack).recording.pipe_bytes()
    with open("perf.data", "wb") as file:
        file.write(data[:len(data) - builder.size + whole + 2000])
    _, report, warnings = agreed(sear)
    assert counts(report) == expected
    assert "is cut short" in warnings


@pytest.mark.parametrize("stretch", range(4))
@pytest.mark.parametrize("damage", ["size", "sample", "sideband"])
def test_first_damage_in_any_stretch_is_the_one_reported(sear, stretch, damage):
    builder = Builder()
    recording, stack, places = builder.recording, bytes(4000), []
    for place in stretch * STRETCH + 9000, SIZE - 100_000:
        places.append(builder.fill(place, stack).size)
        if damage == "size":
            recording.records.append(struct.pack("IHH", 9, 0, 4))
        elif damage == "sample":
            recording.sample(builder.event, pid=7, time=builder.time, stack_user=stack, filled=5000)
        else:
            recording.records.append(struct.pack("IHH", 2, 0, 8))
        builder.size += len(recording.records[-1])
    data = builder.fill(SIZE, stack).recording.write().read_bytes()
    status, _, message = agreed(sear)
    assert status != 0
    assert f"offset {struct.unpack_from('Q', data, 40)[0] + places[0]:#x}" in message


def test_event_described_midway_owns_its_later_samples(sear):
    builder = Builder().fill(STRETCH + 9000, bytes(4000))
    recording, early = builder.recording, builder.expected.total()
    builder.event = recording.event("late", "identifier ip tid time period stack_user", sample_stack_user=8192)
    recording.record("attr", recording.attr(builder.event) + recording.words(*builder.event.ids))
    builder.fill(SIZE, bytes(4000))
    recording.events.pop()
    recording.write(pipe=True)
    totals = re.findall(r"Event count \(approx.\): (\d+)", agreed(sear)[1])
    assert list(map(int, totals)) == [early, builder.expected.total() - early]


def test_fields_after_a_stack_copy_reach_a_view_without_stacks(sear):
    builder = Builder().fill(SIZE, bytes(8000), callchain=[1, 2, 3])
    builder.recording.write()
    report = sear("report", "--stdio", "-n", "-g", "none", "--no-children", "-s", "local_weight", "-i", "perf.data")
    assert counts(report) == Counter(str(time % 3 + 1) for time in range(1, builder.time + 1))
