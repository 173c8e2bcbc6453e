"""Every form of perf.data gives the same samples, and what is no recording gets a clear message."""

import csv
import gzip
import os
import random
import re
from pathlib import Path

import pytest

from perfdata import CONTEXT_USER, SAMPLE_BITS, SOFTWARE, U64, Recording, zstd_stream

COUNT = 40
FIELDS = "identifier ip tid time cpu period callchain"
MOST_FIELDS = " ".join(SAMPLE_BITS.keys() - {"read", "weight"})
BOTH_ORDERS = pytest.mark.parametrize("order", "<>", ids=["little", "big"])
BOTH_FORMATS = pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])


def built(fields=FIELDS, count=COUNT, **options):
    """Two events take turns, and every number of a sample follows from its place."""
    recording = Recording(**options)
    events = [recording.event(name, fields, type=SOFTWARE, config=config) for config, name in enumerate("ab")]
    recording.comm(7, "worker", tid=8)
    recording.mmap(7, 0x1000, 0x100000, "/bin/absent")
    for i in range(count):
        recording.sample(events[i % 2], pid=7, tid=8, cpu=i % 3, time=1 + i, period=5 + i, ip=0x1000 + i,
                         callchain=[CONTEXT_USER, 0x1000 + i], read=[(5 + i, 0, 0)], raw=b"raw data")
    return recording


def wanted(count=COUNT):
    return [f"worker 7/8 [{i % 3:03}] 0.{1 + i:09}: {5 + i} {'ab'[i % 2]}: {0x1000 + i:x} (/bin/absent)"
            for i in range(count)]


def read(sear, path, **options):
    """The samples and the warnings."""
    fields = "comm,pid,tid,cpu,time,period,event,ip,dso"
    done = sear.run("script", "--ns", "-G", "-F", fields, "-i", path, text=False, **options)
    assert done.returncode == 0, done.stderr
    return [" ".join(line.split()) for line in done.stdout.decode().splitlines()], done.stderr.decode()


def check(sear, path, count=COUNT):
    assert read(sear, path) == (wanted(count), "")
    assert read(sear, "-", input=path.read_bytes()) == (wanted(count), "")


@BOTH_ORDERS
def test_perf_agrees_on_what_the_builder_wrote(perf, order):
    assert read(perf, built(order=order).write())[0] == wanted()


@BOTH_ORDERS
@BOTH_FORMATS
@pytest.mark.parametrize("fields", [FIELDS, "id ip tid time cpu period", MOST_FIELDS], ids=["usual", "old", "most"])
def test_samples_are_read_in_every_form(sear, order, pipe, fields):
    check(sear, built(fields, order=order).write(pipe=pipe))


@BOTH_ORDERS
def test_a_producer_of_32_bits_has_its_features_found(sear, order):
    check(sear, built(order=order, long_size=4).write())


@BOTH_ORDERS
@BOTH_FORMATS
@pytest.mark.parametrize("size", [64, 72, 104, 144, 512])
def test_attributes_of_older_and_newer_sizes_are_read(sear, order, pipe, size):
    recording = built(order=order, attr_size=size)
    for event in recording.events:
        event.attr["newer"] = b"\xff" * size
    check(sear, recording.write(pipe=pipe))


@BOTH_ORDERS
@BOTH_FORMATS
def test_unknown_features_and_records_are_skipped(sear, order, pipe):
    recording = built(order=order)
    for bit in (0, 33, 255):
        recording.feature(bit, "news")
    for kind in (0, 40, 63, 100, 2**32 - 1):
        recording.record(kind, b"\xff" * 24)
        recording.records.insert(5, recording.records.pop())
    check(sear, recording.write(pipe=pipe))


@BOTH_ORDERS
@BOTH_FORMATS
@pytest.mark.parametrize("kind", ["compressed", "compressed2"])
@pytest.mark.parametrize("chunk_size, count", [(1, COUNT), (77, COUNT), (60000, 5000)])
def test_records_may_span_compressed_chunks(sear, order, pipe, kind, chunk_size, count):
    recording = built(order=order, count=count)
    recording.compress(chunk_size, kind)
    check(sear, recording.write(pipe=pipe), count)


def test_compressed_data_that_ends_within_a_record_gives_those_before(sear):
    recording = built()
    recording.records[-1] = recording.records[-1][:-5]
    recording.compress()
    samples, warnings = read(sear, recording.write())
    assert samples == wanted(COUNT - 1) and "cut short" in warnings


def test_damaged_compressed_data_is_named(sear):
    recording = built()
    recording.record("compressed", b"junk" + zstd_stream(b"data"))
    assert "'perf.data': its compressed data is damaged" in sear.fails("script", "-i", recording.write())


def directory_of_threads(compressed=False):
    """As `record --threads` writes it, with the samples dealt out over files of which one stays empty."""
    recording = built()
    samples = recording.records[2:]
    del recording.records[2:]
    Path("folder").mkdir()
    for turn, name in enumerate(("data.0", "data.2", "data.10")):
        part = Recording()
        part.records = samples[turn::3]
        if compressed:
            part.compress(100)
        recording.features |= part.features
        Path("folder", name).write_bytes(b"".join(part.records))
    Path("folder/data.1").touch()
    recording.feature("dir_format", U64(1))
    return recording.write("folder/data").parent


@pytest.mark.parametrize("compressed", [False, True], ids=["plain", "compressed"])
def test_the_files_of_a_directory_are_merged_by_time(sear, compressed):
    assert read(sear, directory_of_threads(compressed)) == (wanted(), "")


def test_a_cut_file_of_a_directory_costs_only_its_last_record(sear):
    cut = directory_of_threads() / "data.0"
    cut.write_bytes(cut.read_bytes()[:-1])
    samples, warnings = read(sear, "folder")
    assert samples == wanted(COUNT - 1) and "'folder' is cut short" in warnings


def test_the_header_of_a_directory_is_refused_by_itself(sear):
    assert "Name the directory" in sear.fails("script", "-i", directory_of_threads() / "data")


def test_a_directory_of_a_future_version_is_refused(sear):
    recording = built()
    recording.feature("dir_format", U64(2))
    Path("folder").mkdir()
    recording.write("folder/data")
    assert "newer layout" in sear.fails("script", "-i", "folder")


@BOTH_ORDERS
def test_updates_and_trace_errors_are_read_and_copied_in_either_order(sear, order):
    recording = built(order=order)
    recording.record("event_update", recording.pack("QQd", 1, 100, 0.25))
    recording.record("event_update", recording.pack("QQ4H", 3, 100, 0, 2, 1, 5))
    recording.record("auxtrace_error", recording.pack("6IQ64s", 1, 6, 0, 7, 8, 0, 0x1000, b"has no time"))
    recording.record("auxtrace_error", recording.pack("6IQQ64sII", 1, 6, 0, 7, 8, 2, 0x1000, 9, b"of a guest", 11, 3))
    sear("inject", "-i", recording.write(), "-o", "copy")
    for path in "perf.data", "copy":
        dump = sear("script", "-D", "-i", path)
        for words in "scale: 0.25", "1,5", "has no time", "0.000000009 machine_pid 11 vcpu 3", "of a guest":
            assert words in dump
        assert "of a guest" in sear("script", "-i", path)
        assert "of a guest" not in sear("script", "--no-itrace", "-i", path)


def test_a_directory_of_the_first_version_has_all_records_in_one_file(sear):
    recording = built()
    recording.feature("dir_format", U64(0))
    Path("folder").mkdir()
    check(sear, recording.write("folder/data"))
    assert read(sear, "folder") == (wanted(), "")


@pytest.mark.parametrize("flags", [["--threads"], ["--threads", "-z"], ["-z"]], ids=" ".join)
def test_what_perf_records_in_threads_or_compressed_has_the_same_samples(sear, perf, flags):
    perf("record", "-q", "-e", "page-faults:u", "-c", 1, *flags, "-o", "perf.data", "--", "sh", "-c", "ls / | sort")
    line = ["script", "--ns", "-F", "comm,tid,time,ip"]
    assert sorted(sear(*line).splitlines()) == sorted(perf(*line).splitlines()) != []


@pytest.mark.parametrize("debris", [b"", b"\x09\0\0", bytes(4096)], ids=["clean", "part of a record", "zeros"])
def test_a_recording_that_perf_never_finished_gives_its_samples(sear, debris):
    recording = built()
    whole, records = recording.file_bytes(), b"".join(recording.records)
    Path("killed").write_bytes(whole[:48] + bytes(8) + whole[56:whole.index(records)] + records + debris)
    samples, warnings = read(sear, "killed")
    assert [sample.split()[-2] for sample in samples] == [sample.split()[-2] for sample in wanted()]
    assert "'killed' was never finished" in warnings


def test_a_record_of_an_impossible_size_is_named_by_its_offset(sear):
    recording = built()
    recording.records.append(recording.pack("IHH", 9, 0xdead, 4))
    offset = recording.file_bytes().index(recording.records[-1])
    assert f"the record at offset {offset:#x} has an impossible size" in sear.fails("script", "-i", recording.write())


@pytest.mark.parametrize("content, words", [
    (None, "No such file"), (b"", "it is empty"), (b"P", "not a perf.data"), (b"main;work 5\n" * 9, "not a perf.data"),
    (b"\x7fELF" + bytes(60), "It is a program"), (gzip.compress(b"PERFILE2"), "gzip"),
    (b"PERFILE2", "ends within its header"), (b"PERFILE2" + bytes(200), "header is damaged")], ids=range(8))
@pytest.mark.parametrize("command", ["report", "script"])
def test_what_is_no_recording_gets_one_message_with_advice(sear, command, content, words):
    if content is not None:
        Path("input").write_bytes(content)
    message = sear.fails(command, "-i", "input")
    assert "'input'" in message and words in message
    assert len(message.splitlines()) == 2


def test_a_directory_without_a_recording_is_refused(sear):
    assert "holds no recording" in sear.fails("report", "-i", ".")


def test_a_file_of_another_user_needs_force(sear):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    path = built().write()
    os.chown(path, 4711, -1)
    assert "belongs to user 4711" in sear.fails("script", "-i", path)
    assert "worker" in sear("script", "-f", "-i", path)


@BOTH_ORDERS
@BOTH_FORMATS
def test_changed_bytes_give_samples_or_a_message(sear, order, pipe):
    path = built(" ".join(SAMPLE_BITS), count=3, order=order).write(pipe=pipe)
    whole, dice = path.read_bytes(), random.Random(1)
    for _ in range(50):
        changed = bytearray(whole)
        for place in dice.sample(range(8, len(whole)), 4):
            changed[place] = dice.choice((0, 1, 0x80, 0xff))
        path.write_bytes(changed)
        done = sear.run("script", "--header", "-I", "-i", path)
        assert done.returncode == 0 or (done.returncode > 0 and done.stderr.startswith("sear: "))
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr


def test_every_public_recording_has_its_samples_and_no_damaged_feature(sear, corpus):
    with open(corpus / "MANIFEST.tsv", newline="") as manifest:
        rows = [row for row in csv.DictReader(manifest, delimiter="\t") if row["file"].endswith(".data")]
    assert rows
    found, counts = {}, {row["file"]: int(row["SAMPLE records"]) for row in rows}
    # As in perf, a sample of a group is printed for each member, and one from a guest is left out.
    counts["group-sample-read-format-lost-dwarf-amd-6.6.data"] *= 2
    counts["simpleperf-sample-read.data"] *= 2
    counts["kvm-guest-samples-4.13.data"] -= 6
    for name in counts:
        done = sear.run("script", "-f", "-G", "--no-itrace", "-F", "tid", "--symfs", ".", "-i", corpus / name)
        assert done.returncode == 0 and not re.search("skipping.*damaged", done.stderr), done.stderr
        found[name] = len(done.stdout.splitlines())
    assert found == counts
