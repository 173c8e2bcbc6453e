"""The limits of docs/reliability.md: input past one is refused or cut within 1 GiB and ten seconds of CPU time."""

import gzip
import lzma
import os
import re
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

import test_jit as jit
from arm_spe import SpeRecording
from marks import CONTEXT_USER, PID
from perfdata import Recording, zstd_stream
from support import build, need
from test_export import handmade_pprof, message
from test_untrusted import CODE, address_of_code, library, record_in

MIB = 1 << 20
BLOCK = 128 << 10


@pytest.fixture(scope="session")
def capped(sear):
    """Runs a command under the cap. A sanitizer needs more than that by itself."""
    def set_limits(megabytes):
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MIB, megabytes * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    def run(command, megabytes=1024, **options):
        done = sear.run(*command.split(), preexec_fn=None if run.is_sanitized else lambda: set_limits(megabytes),
                        env={**os.environ, "SEAR_THREADS": "2"}, **options)
        assert done.returncode in (0, 1), (command, done.returncode, done.stderr)
        return done

    run.is_sanitized = b"san_init" in sear.path.read_bytes()
    return run


def assert_refused(done, *words):
    assert done.returncode == 1 and all(word in done.stderr for word in words), done.stderr


def with_zstd_bomb(recording, blocks_per_record=16000):
    """Each block is one byte 128 Ki times (RFC 8878), which reads as records of an unknown type and 2,056 bytes."""
    block = (BLOCK << 3 | 2).to_bytes(3, "little") + b"\x08"
    recording.record("compressed", zstd_stream(b""))
    for _ in range(4):
        recording.record("compressed", block * blocks_per_record)
    recording.feature("compressed", 0, 1, 1, 1, 1 << 19)
    return recording


@pytest.mark.parametrize("command", ["report --stdio", "report --stats", "inject -i perf.data -o /dev/null"])
def test_a_recording_that_unpacks_to_gigabytes_is_refused(capped, command):
    with_zstd_bomb(record_in(["/app"])).write()
    assert_refused(capped(command), "perf.data", "limit", "SEAR_UNPACK_MB")


def test_the_variable_raises_the_limit(capped, monkeypatch):
    with_zstd_bomb(record_in(["/app"]), 400).write()
    assert_refused(capped("script"), "SEAR_UNPACK_MB")
    monkeypatch.setenv("SEAR_UNPACK_MB", "300")
    assert "app" in capped("script").stdout


def test_a_compressed_trace_that_unpacks_to_gigabytes_is_refused(capped):
    with_zstd_bomb(SpeRecording()).write()
    assert_refused(capped("script"), "limit")


@pytest.mark.parametrize("start, command", [("trace", "script"), ("piece", "script"), ("file", "report --stdio"),
                                            ("file", "inject -b -o out")])
def test_an_endless_pipe_that_must_be_kept_is_refused(capped, start, command):
    if capped.is_sanitized:
        pytest.skip("the limit is half of the memory, which cannot be capped under a sanitizer")
    recording = SpeRecording()
    if start == "piece":
        recording.record("auxtrace", recording.words(1 << 40, 0, 0, 0, 0))
    recording.write("start", pipe=start != "file")
    with subprocess.Popen(["sh", "-c", "cat start; exec yes aaaaaaa"], stdout=subprocess.PIPE) as source:
        assert_refused(capped(f"{command} -i -", 300, stdin=source.stdout), "in memory", "limit")


@pytest.mark.parametrize("start, filler", [(b"PERFILE2h\0\0\0", b"\0"), (b"\x0a\x04\x08\x01\x10\x02", b"\x32\x00"),
                                           (b"main;", b"a;")], ids=["recording", "pprof", "folded"])
def test_gzip_that_unpacks_to_gigabytes_is_refused(capped, start, filler):
    Path("packed").write_bytes(gzip.compress(start) + gzip.compress(filler * MIB) * 2048)
    assert_refused(capped("flame --folded -i packed"), "'packed'", "MiB")


@pytest.mark.parametrize("text_of", [lambda depth: "a;" * (depth - 1) + "b 1\n",
                                     lambda depth: "app 1 1.0: 1 cycles:\n" + "\t10 a (/b)\n" * depth + "\n"],
                         ids=["folded", "script"])
def test_a_stack_in_text_has_at_most_65536_frames(capped, text_of):
    Path("deep").write_text(text_of(65537))
    assert_refused(capped("flame --folded -i deep"), "'deep'", "65536 frames")
    Path("deep").write_text(text_of(65536))
    for command in "flame -o out.svg", "flame -o out.html":
        assert capped(f"{command} -i deep").returncode == 0


def test_a_small_pprof_file_cannot_ask_for_millions_of_distinct_frames(capped):
    wide = message((4, message((1, 6), *[(4, message((1, 70)))] * 1000)))
    Path("many").write_bytes(handmade_pprof() + wide + message((2, message((1, b"\6" * 65), (2, b"\1\1")))) * 4000)
    assert_refused(capped("flame --folded -i many"), "'many'", "limit")


def test_the_deepest_call_chain_that_a_record_holds_is_whole(capped):
    program = library()
    recording = record_in([])
    recording.mmap(PID, CODE, CODE, str(program), kind="mmap")
    ip = CODE + address_of_code(program) + 1
    recording.sample(recording.events[0], pid=PID, ip=ip, time=1, callchain=[CONTEXT_USER, *[ip] * 8180])
    recording.write()
    assert capped("script --max-stack 9000").stdout.count("work") == 8180
    for command in "report --stdio --max-stack 9000", "flame -o out.html", "export --to firefox -o out.json":
        assert capped(command).returncode == 0


def test_many_bpf_programs_that_share_many_types_are_read(capped):
    """Each `struct bpf_prog_info` ends with its btf_id. Walking the types for each would take minutes."""
    recording, types = record_in(["/app"]), struct.pack("<3I", 0, 2 << 24, 0) * 300_000
    btf = struct.pack("<HBB5I", 0xeb9f, 1, 0, 24, 0, len(types), len(types), 1) + types + b"\0"
    recording.feature("bpf_btf", [(7, len(btf), btf)])
    recording.feature("bpf_prog_info", [struct.pack("<IIQ4xI120xI", 132, 0, 0, number, 7) for number in range(30_000)])
    recording.write()
    assert capped("report --header-only -I").stdout.count("# bpf_prog_info") == 30_000


def test_many_bpf_types_with_one_long_name_are_read(capped):
    recording, types = record_in(["/app"]), struct.pack("<3I", 1, 2 << 24, 0) * 300_000
    strings = b"\0" + b"n" * 8 * MIB + b"\0"
    btf = struct.pack("<HBB5I", 0xeb9f, 1, 0, 24, 0, len(types), len(types), len(strings)) + types + strings
    recording.feature("bpf_btf", [(7, len(btf), btf)])
    recording.feature("bpf_prog_info", [struct.pack("<IIQ4xI120xI", 132, 0, 0, 1, 7)])
    recording.write()
    assert capped("report --header-only -I").stdout.count("# bpf_prog_info") == 1


def test_many_bpf_symbols_are_sought_among_many_stored_functions(capped):
    """All have one address and size, and no stored function has a symbol's tag."""
    address, symbols, functions = 0xffffffffc0001000, 10_000, 200_000
    recording = Recording()
    event = recording.event("cycles")
    for number in range(1, symbols + 1):
        name = b"bpf_prog_%016x" % number
        recording.record("ksymbol", struct.pack("<QIHH32s", address, 1, 1, 0, name), time=number * 2)
        recording.sample(event, misc=1, ip=address, pid=1, time=number * 2 + 1)
    info = struct.pack("<II8sI4xQ72xIIQQ", 1, 1, bytes(8), functions, 0, functions, functions, functions, 9 * functions)
    arrays = bytes(functions) + struct.pack("<Q", address) * functions + struct.pack("<I", 1) * functions
    recording.feature("bpf_prog_info", [struct.pack("<IIQ", len(info), len(arrays), 0b11001) + info + arrays])
    recording.write()
    assert "does not hold the code" in capped("annotate --stdio").stderr


def test_jit_code_that_all_overlaps_is_named(capped):
    """Each function begins a byte later than the one before, and all end together."""
    count, dump = 60_000, jit.Dump()
    dump.data += b"".join(struct.pack("<IIQII4Q8s", 0, 64, 10 + n, 0, 0, 0, jit.CODE + n, count - n, n, b"f%d" % n)
                          for n in range(count))
    jit.recording_of([(10 + n, count - 1) for n in range(count)], dump, **jit.MONOTONIC).write()
    assert capped("script -F ip,sym").stdout.split()[1::2] == [f"f{n}" for n in range(count)]


def test_a_perf_map_whose_lines_all_overlap_is_read(capped):
    count = 60_000
    Path("root/tmp").mkdir(parents=True)
    Path(f"root/tmp/perf-{jit.PID}.map").write_text("".join(f"{jit.CODE + n:x} {count:x} f{n}\n" for n in range(count)))
    jit.recording_of([(1 + n, n) for n in range(count)]).write()
    assert capped("script -F ip,sym --symfs root").stdout.split()[1::2] == [f"f{n}" for n in range(count)]


def test_a_jit_function_with_a_line_for_every_byte_is_read(capped):
    count = 60_000
    dump = jit.Dump().lines(*((n, n + 1, b"a.js") for n in range(count)))
    dump.add(0, 1, "II4Q", 0, 0, 0, jit.CODE, count, 0, tail=b"f\0")
    jit.recording_of([(1 + n, n) for n in range(count)], dump, **jit.MONOTONIC).write()
    assert capped("script -F ip,srcline").stdout.split()[1::2] == [f"a.js:{n + 1}" for n in range(count)]


def test_a_symbol_in_a_section_past_65280_is_named(capped):
    """Its section's number is in SHT_SYMTAB_SHNDX, as elf(5) has it."""
    sections = "".join(f'.section .s{n},"a"\n.byte 0\n' for n in range(65_300))
    Path("many.s").write_text(sections + '.section .last,"ax"\n.globl work\n.type work,%function\n'
                              'work: .ascii "the code"\n.size work,8\n')
    need("ld.lld")
    program = build("many", "-nostdlib", "-static", "-fuse-ld=lld", "-Wl,-ework", "many.s")
    assert int(re.search(r"(\d+) work", subprocess.check_output(["readelf", "-sW", program], text=True))[1]) > 0xff00
    record_in([program], program.read_bytes().index(b"the code")).write()
    assert "work" in capped("script -F ip,sym").stdout


def test_counts_in_a_header_are_bounded_by_the_file(capped):
    whole = record_in(["/app"])
    for feature in "cmdline", "pmu_mappings", "numa_topology", "group_desc", "cpu_topology", "bpf_prog_info", "bpf_btf":
        whole.feature(feature, 2**32 - 1)
    data = whole.file_bytes()
    for offset in range(8, 72, 8):
        Path("perf.data").write_bytes(data[:offset] + struct.pack("<Q", 2**62) + data[offset + 8:])
        done = capped("report --stdio --header")
        assert "perf.data" in done.stderr


def test_a_binary_of_holes_is_not_read(capped):
    program = library()
    record_in([program], address_of_code(program)).write()
    image = bytearray(program.read_bytes())
    table, = struct.unpack_from("<Q", image, 40)
    struct.pack_into("<H", image, 60, 0)
    struct.pack_into("<Q", image, table + 32, 1 << 34)  # the number of sections
    program.write_bytes(image)
    os.truncate(program, 1 << 40)
    assert "[unknown]" in capped("script").stdout
    assert_refused(capped("buildid-cache -a lib.so"), "lib.so")
    program.unlink()


def replace_section(program, name, content, is_compressed=False):
    need("objcopy")
    Path("section").write_bytes(content)
    subprocess.run(["objcopy", "-R", name, program], check=True)
    subprocess.run(["objcopy", "--add-section", f"{name}=section", program], check=True)
    if is_compressed:
        image = bytearray(program.read_bytes())
        table, = struct.unpack_from("<Q", image, 40)
        size = image.index(struct.pack("<QQ", image.index(content), len(content)), table)
        struct.pack_into("<Q", image, size - 16, 0x800)
        program.write_bytes(image)


def test_a_section_that_unpacks_to_a_gigabyte_is_left_out_with_a_warning(capped):
    program = library()
    record_in([program], address_of_code(program)).write()
    packer = zlib.compressobj()
    first, later = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    replace_section(program, ".debug_info", struct.pack("<IIQQ", 1, 0, 1000 * MIB, 1) + first + later * 999, True)
    done = capped("script -F ip,sym,srcline")
    assert "work" in done.stdout and ".debug_info" in done.stderr and "limit" in done.stderr
    assert_refused(capped("probe -x lib.so -L work"), ".debug_info", "limit")


def test_mini_debug_info_that_unpacks_too_far_is_left_out_with_a_warning(capped):
    program = library()
    record_in([program], address_of_code(program)).write()
    subprocess.run(["strip", program], check=True)
    replace_section(program, ".gnu_debugdata", lzma.compress(bytes(24 * MIB), preset=0))
    done = capped("script -F ip,sym")
    assert "work" in done.stdout and ".gnu_debugdata" in done.stderr and "limit" in done.stderr


def substitution(number):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return f"S{digits[number // 36].strip('0')}{digits[number % 36]}_"


def doubling_type(levels):
    """a<T, T> of a<T, T> and so on, whose second T is a reference to the first."""
    return "1aI" + "S_I" * levels + "1b" + "".join(substitution(level) + "E" for level in range(levels + 1))


def d_reference(distance):
    return "Q" + (chr(ord("A") + distance // 26) if distance >= 26 else "") + chr(ord("a") + distance % 26)


def doubling_d_name(levels):
    """Each associative array has its value type as its key type too."""
    name = "_D1fF" + "H" * levels + "i"
    for level in range(levels):
        name += d_reference(len(name) - (5 + levels - level))
    return name + "Zv"


HOSTILE_NAMES = {
    "doubling": "_Z1f" + doubling_type(60),
    "pack": "_Z1fDp" + doubling_type(60),
    "nested": "_Z1f" + "P" * 50000 + "i",
    "d_doubling": doubling_d_name(60),
    "d_nested": "_D1fF" + "P" * 60000 + "iZv",
    "rust_binder": "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f",
    "rust_nested": "_RINvC1a1b" + "R" * 60000 + "uE",
    "rust_loop": "_RNvB_1a",
}


def record_named(name):
    program = library(source=f'int work(void) __asm__("{name}");\nint work(void) {{ return 0; }}\n')
    record_in([program], address_of_code(program)).write()


@pytest.mark.parametrize("kind", HOSTILE_NAMES)
def test_a_name_that_would_never_finish_demangling_stays_as_it_is(capped, kind):
    record_named(HOSTILE_NAMES[kind])
    name = capped("script -F ip,sym").stdout.split()[1]
    assert name == HOSTILE_NAMES[kind] or (kind == "d_nested" and name == f"f(int{'*' * 60000})")


def test_an_intricate_name_is_still_demangled(capped):
    record_named("_D1fF" + "i" * 100 + "Zv")
    assert f"f({', '.join(['int'] * 100)})" in capped("script -F ip,sym").stdout


def test_a_name_is_cut_at_256_kib(capped):
    record_named("x" * MIB)
    for command in "script", "report --stdio", "flame --folded":
        assert max(map(len, re.findall("x+", capped(command).stdout))) == 256 << 10
