"""Raw samples printed through the formats in their recording, against perf; and hostile ones of both."""

import random
import re
from pathlib import Path

import pytest

from perfdata import KERNEL, Recording
from tracing import add_tracepoint, format_text, payload, store_formats

FIELDS = [("char comm[8]", 8, 8, 0), ("int count", 16, 4, 1), ("unsigned short flags", 20, 2, 0),
          ("u8 zero", 22, 1, 0), ("__data_loc char[] path", 24, 4, 0), ("__rel_loc char[] note", 28, 4, 0),
          ("u64 big", 32, 8, 0), ("u8 mac[6]", 40, 6, 0), ("u32 pair[2]", 48, 8, 0)]
WORD_OFFSET, STRINGS_OFFSET = 56, 64
KERNEL_STRINGS = '0xc0001000 : "Start context switch"\n0xc0002000 : ""\n'

PRINT_FORMATS = [
    '"comm=%s count=%d big=%llx", REC->comm, REC->count, REC->big',
    '"%s %s", __get_str(path), __get_rel_str(note)',
    '"%s", __print_flags(REC->flags, "|", { 1, "READ" }, { (1 << 1), "WRITE" }, { 8, "SYNC" })',
    '"%s", __print_symbolic(REC->flags, { 2, "two" }, { 3, "three" })',
    '"%s %pM", __print_hex(REC->mac, REC->flags), REC->mac',
    '"%s %u", __print_array(REC->pair, 2, 4), REC->pair[1]',
    '"%s", __print_hex(__get_dynamic_array(path), __get_dynamic_array_len(path))',
    '"%.*s|%-10s|%03d", REC->flags, REC->comm, REC->comm, REC->flags',
    '"%llu %llu", REC->big / REC->flags, REC->zero ? REC->big / REC->zero : 0',
    '"%s %lx", REC->text, REC->text',
    '"first\\nsecond %d", REC->count',
    '"%d", unknown_function(REC->count)',
]

HOSTILE_PRINT_FORMATS = [
    '"%d", REC->count / REC->zero',
    '"%d", REC->count % unknown',
    '"%d", REC->pair[REC->big]',
    '"%s", __print_hex(REC->mac, 100000000)',
    '"%s", __print_hex(1, 4)',
    '"%s", __print_array(REC->pair, REC->big, 8)',
    '"%s", __get_str(count)',
    '"%*.*s", 1, 2, REC->comm',
    '"%*d", 2000000000, 1',
    '"%2000000000d", 1',
    '"%ls", REC->comm',
    '"%s", scsi_trace_parse_cdb(p, 8, 10)',
    '"%d", __le16_to_cpup((__le16 *)__get_dynamic_array(path) + REC->big)',
    '"%d", ' + "(" * 50000 + "1" + ")" * 50000,
    '"%d", ' + "-~" * 50000 + "1",
    '"%s", __print_flags(REC->flags, "|", {',
]


def body(recording, comm=b"worker", path_place=STRINGS_OFFSET | 5 << 16):
    word = recording.pack("I4x" if recording.long_size == 4 else "Q", 0xc0001000)
    return recording.pack("8siHBxIIQ6s2xII", comm, -5, 3, 0, path_place, (STRINGS_OFFSET + 5 - 32) | 3 << 16,
                          0x1122334455667788, bytes(range(1, 7)), 10, 20) + word + b"/etc\0hi\0"


def formats(recording, print_formats):
    fields = FIELDS + [("const char * text", WORD_OFFSET, recording.long_size, 0)]
    return [format_text(f"e{number}", number, fields, text) for number, text in enumerate(print_formats, 1)]


def write(recording, texts, bodies, pipe=False):
    """An event for each format, and a sample of each with each body."""
    events = [add_tracepoint(recording, f"test:e{number}", number) for number in range(1, len(texts) + 1)]
    recording.comm(7, "worker")
    for number, event in enumerate(events, 1):
        for index, data in enumerate(bodies):
            recording.sample(event, pid=7, time=number * 10**6 + index, raw=payload(recording, number, data))
    store_formats(recording, {"test": texts}, KERNEL_STRINGS)
    recording.write(pipe=pipe)


def traces(sear):
    done = sear.run("script", "-F", "trace")
    assert (done.returncode, done.stderr) == (0, "")
    return [line.strip() for line in done.stdout.split("\n")[:-1]]


@pytest.mark.parametrize("order, long_size, pipe", [("<", 8, False), ("<", 4, False), (">", 8, False),
                                                    (">", 4, False), ("<", 8, True)])
def test_payloads_print_as_in_perf(sear, perf, order, long_size, pipe):
    recording = Recording(order, long_size=long_size)
    write(recording, formats(recording, PRINT_FORMATS), [body(recording)], pipe)
    assert traces(sear)[:2] == ["comm=worker count=-5 big=1122334455667788", "/etc hi"]
    assert sear("script", "-F", "event,trace") == perf("script", "-F", "event,trace")


def test_kernel_addresses_get_their_functions_names(sear, perf):
    start = 0xffffffff81000000
    Path("kallsyms").write_text(f"{start:x} T _text\n{start + 0x100:x} T first\n{start + 0x200:x} T second\n"
                                f"{start + 0x1000:x} T _etext\n")
    recording = Recording()
    event = add_tracepoint(recording, "test:call", 1)
    recording.mmap(-1, start, 0x1000, "[kernel.kallsyms]_text", offset=start, misc=KERNEL, kind="mmap")
    for time, address in enumerate([start + 0x123, 0x1234], 1):
        recording.sample(event, pid=7, time=time, raw=payload(recording, 1, recording.words(address)))
    store_formats(recording, {"test": [format_text("call", 1, [("unsigned long site", 8, 8, 0)],
                                                   '"%ps %pS", (void *)REC->site, (void *)REC->site')]})
    recording.write()
    words = ["script", "--kallsyms", "kallsyms", "-F", "trace"]
    assert sear(*words) == perf(*words) == "first first+0x23\n0x1234 0x1234\n"


def test_output_does_not_depend_on_the_number_of_threads(sear, perf, monkeypatch):
    recording = Recording()
    write(recording, formats(recording, PRINT_FORMATS), [body(recording, b"%d" % n) for n in range(3000)])
    monkeypatch.setenv("SEAR_THREADS", "4")
    assert sear("script", "-F", "trace") == perf("script", "-F", "trace")


@pytest.mark.parametrize("name", ["uprobe-tracepoint-4.9", "pipe-uprobe-tracing-data", "tracepoints-sched-power-4.13",
                                  "tracepoints-user-events-6.6", "pipe-tracepoints-user-events-6.6"])
def test_public_recordings_print_as_in_perf(sear, perf, corpus, name):
    words = ["script", "-f", "-i", corpus / f"{name}.data", "-F", "trace"]
    assert sear(*words) == perf(*words)


def test_hostile_print_formats_give_the_plain_fields(sear):
    recording = Recording()
    write(recording, formats(recording, HOSTILE_PRINT_FORMATS + PRINT_FORMATS[1:2]), [body(recording)])
    *hostile, sound = traces(sear)
    assert len(hostile) == len(HOSTILE_PRINT_FORMATS)
    for line in hostile:
        assert line.startswith("[FAILED TO PARSE] comm=worker count=-5 flags=3 zero=0 path=/etc note=hi ")
    assert sound == "/etc hi"


def test_damaged_payloads_are_marked_and_give_the_fields_that_they_have(sear):
    recording = Recording()
    write(recording, formats(recording, PRINT_FORMATS[:1]),
          [body(recording)[:12], body(recording, path_place=0xffff | 5 << 16), body(recording, path_place=0xffff0040)])
    short, *misplaced = traces(sear)
    assert short == "[DAMAGED PAYLOAD] comm=worker count=-5"
    assert len(misplaced) == 2
    for line in misplaced:
        assert line.startswith("[DAMAGED PAYLOAD] comm=worker count=-5 flags=3 zero=0 note=hi ")


def test_a_string_in_a_payload_cannot_forge_a_line(sear):
    recording = Recording()
    write(recording, formats(recording, ['"<%s>", REC->comm']), [body(recording, b"a\nb\x1b[m")])
    assert traces(sear) == ["<a?b?[m>"]


def test_mutated_formats_and_payloads_lose_no_sample(sear):
    chance = random.Random(1)
    recording = Recording()

    def mutated(text):
        start = text.index("\tfield:char comm")
        tokens = re.findall(r"\w+|->|.", text[start:], re.DOTALL)
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(tokens)) if chance.random() < 0.3 else -chance.randint(1, 25)
            tokens[place] = chance.choice(tokens + ["", "/", "%", "65535", "4294967295"] * 20)
        return text[:start] + "".join(tokens)

    texts = [mutated(text) for text in formats(recording, PRINT_FORMATS * 30)]
    write(recording, texts, [body(recording), body(recording)[:20], chance.randbytes(72)])
    done = sear.run("script", "-F", "event,trace")
    assert done.returncode == 0
    assert all(line.startswith("sear: ") for line in done.stderr.splitlines())
    assert len(re.findall(r"test:e\d+: ", done.stdout)) == 3 * len(texts)
