"""Names of user code, however it was compiled, linked and stripped."""

import re
import subprocess
from pathlib import Path

import pytest

from perfdata import Recording
from support import PROGRAMS, build, need

SOURCE = PROGRAMS / "names.c"
BASE = 0x10000000


def shell(line):
    done = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
    if done.returncode == 127:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return done.stdout


def line_with(path, text):
    return next(number for number, line in enumerate(Path(path).read_text().splitlines(), 1) if text in line)


def symbols(path):
    """Maps each name to its address and size."""
    rows = (line.split() for line in shell(f"llvm-nm -S --defined-only {path}").splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def record_at(path, addresses, layout=None):
    """Builds a recording with a sample at each of the file's own addresses."""
    rows = (line.split() for line in shell(f"readelf -lW {layout or path}").splitlines())
    recording = Recording()
    event = recording.event("cycles")
    recording.comm(7, "prog")
    for _, offset, address, _, size, *_ in (row for row in rows if row[:1] == ["LOAD"] and "E" in "".join(row[6:-1])):
        recording.mmap(7, BASE + int(address, 16), int(size, 16), str(Path(path).resolve()), int(offset, 16))
    for time, address in enumerate(addresses, 1):
        recording.sample(event, pid=7, ip=BASE + address, time=time)
    recording.records = [record.replace(recording.words(4711), bytes(8)) for record in recording.records]  # any inode
    recording.write()


def names_at(sear, path, addresses, layout=None):
    record_at(path, addresses, layout)
    return [line.split(None, 1)[1] for line in sear("script", "-F", "ip,sym").splitlines()]


def drop_section_headers(path):
    image = bytearray(Path(path).read_bytes())
    image[0x28:0x30] = bytes(8)
    image[0x3c:0x40] = bytes(4)
    Path(path).write_bytes(image)


@pytest.mark.parametrize("flags", [
    "-pie", "-no-pie", "-fuse-ld=lld -pie", "-fuse-ld=lld -no-pie", "-fuse-ld=gold", "-Wl,-z,noseparate-code",
    "-fno-pie -no-pie -Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt", "-Wl,--section-start=.text=0x900000",
    "-fuse-ld=lld -Wl,--section-start=.text=0x900000"])
def test_functions_and_stubs_are_named_in_every_layout(sear, flags):
    need("ld.lld", "ld.gold")
    build("prog", "-O2", SOURCE, *flags.split())
    start, size = symbols("prog")["outer"]
    stub = int(re.search(r"(\w+) <getpagesize@plt>:", shell("objdump -d prog"))[1], 16)
    assert names_at(sear, "prog", [start, start + size - 1, stub]) == ["outer", "outer", "getpagesize@plt"]


@pytest.mark.parametrize("style", ["gnu", "sysv"])
@pytest.mark.parametrize("has_sections", [True, False])
def test_exported_symbol_is_not_stretched_over_a_stripped_one(sear, style, has_sections):
    known = symbols(build("whole", "-O2", "-fno-toplevel-reorder", "-rdynamic", f"-Wl,--hash-style={style}", SOURCE))
    shell("strip -o prog whole")
    if not has_sections:
        drop_section_headers("prog")
    addresses = [known[name][0] + 1 for name in ("exported", "outer", "main")]
    assert names_at(sear, "prog", addresses, "whole") == ["exported", "[unknown]", "main"]


@pytest.mark.parametrize("target", ["i386", "thumbv7", "powerpc", "powerpc64", "aarch64_be"])
def test_files_of_either_class_and_byte_order_are_read(sear, target):
    Path("a.c").write_text("volatile int sink;\n"
                           "static inline __attribute__((always_inline)) void inner(void) { sink = 1; }\n"
                           "void first(void) { sink = 2; }\n"
                           "void second(void) { inner(); }\n")
    abi = "-mabi=elfv2" if target == "powerpc64" else ""
    shell(f"clang --target={target}-linux-gnu {abi} -O1 -g -c a.c && ld.lld -e first -o prog a.o")
    starts = [symbols("prog")[name][0] & ~1 for name in ("first", "second")]
    assert names_at(sear, "prog", starts) == ["first", "second"]
    assert "a.c:3" in sear("script", "-F", "ip,srcline")
    start, size = symbols("prog")["second"]
    record_at("prog", range(start, start + size))
    assert "prog;second;inner " in sear("flame", "-i", "perf.data", "--folded")


@pytest.mark.parametrize("steps", [
    "{cc} -gz=zlib",
    "{cc} && objcopy --compress-debug-sections=zlib-gnu prog",
    "{cc} && objcopy --compress-debug-sections=zstd prog",
    "{cc} && cp prog twin && dwz -m $PWD/common prog twin",
    "{cc} -gsplit-dwarf",
    "{cc} -gdwarf-4 -gsplit-dwarf && dwp -e prog && rm *.dwo",
    "clang -O2 -g -gsplit-dwarf -c {source} && clang -o prog names.o && llvm-dwp names.dwo -o prog.dwp && rm *.dwo",
], ids=["zlib", "zdebug", "zstd", "dwz", "dwo", "dwp-4", "dwp-5"])
def test_inlined_functions_and_lines_come_from_every_form_of_dwarf(sear, steps):
    shell(steps.format(cc=f"gcc -O2 -g -o prog {SOURCE}", source=SOURCE))
    sear("record", "-g", "./prog")
    assert ";main;exported;outer;inner " in sear("flame", "-i", "perf.data", "--folded")
    assert f"names.c:{line_with(SOURCE, 'the hot line')}" in sear("script", "-F", "ip,sym,srcline")


@pytest.mark.parametrize("mode, flags", [("exe", ""), ("pie", ""), ("pie", "-linkmode=external")])
def test_stripped_go_has_the_functions_and_lines_of_its_dwarf(sear, monkeypatch, tmp_path_factory, mode, flags):
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go"))
    Path("a.go").write_text("package main\nfunc main() { println(1) }\n")
    shell(f"go build -buildmode={mode} -ldflags='{flags}' -o whole a.go && objcopy --strip-all whole prog")
    start, size = symbols("whole")["runtime.mallocgc"]
    addresses = range(start, start + size, 16)
    answers = shell("llvm-symbolizer --output-style=GNU -a -s -e whole " + " ".join(map(hex, addresses)))
    chains = [answer.splitlines()[1:] for answer in re.split(r"^0x", answers, flags=re.M)[1:]]
    record_at("prog", addresses)
    stacks = {line.split()[0] for line in sear("flame", "-i", "perf.data", "--folded").splitlines()}
    assert stacks == {";".join(["prog", *reversed(chain[::2])]) for chain in chains}
    assert len(stacks) > 5
    lines = re.findall(r"\w+\.go:\d+", sear("script", "-F", "ip,srcline"))
    agreeing = sum(line == chain[1] for line, chain in zip(lines, chains))
    assert agreeing > 0.9 * len(chains), "Go's DWARF leaves out some changes of line"


def functions_called(*names):
    Path("a.s").write_text("".join(f".type {name},@function\n{name}: nop; ret\n.size {name},2\n" for name in names))
    known = symbols(build("prog", "-shared", "-nostdlib", "a.s"))
    return [known[name][0] for name in names]


def report_rows(sear):
    return re.findall(r"\[\.\] (.*?) *$", sear("report", "--stdio", "--sort", "sym"), re.M)


def folded_names(sear, source="perf.data"):
    return sorted(line.rsplit(" ", 1)[0].removeprefix("prog;")
                  for line in sear("flame", "-i", source, "--folded").splitlines())


@pytest.mark.parametrize("names", [
    {"_Z4worki": "work(int)", "_Z4workd": "work(double)"},
    {"_ZN1A3getEv": "A::get()", "_ZNK1A3getEv": "A::get() const"},
    {"_D4test3fooFiZv": "test.foo(int)", "_D4test3fooFdZv": "test.foo(double)"},
    {"_RINvCs1_1a3foolEB2_": "a::foo::<i32>", "_RINvCs1_1a3foodEB2_": "a::foo::<f64>"},
], ids=["overloads", "const", "d", "rust-v0"])
def test_overloads_stay_apart_in_every_view(sear, names):
    assert names_at(sear, "prog", functions_called(*names)) == list(names.values())
    assert sorted(report_rows(sear)) == folded_names(sear) == sorted(names.values())
    Path("script.txt").write_text(sear("script"))
    assert folded_names(sear, "script.txt") == sorted(names.values())


def test_flame_graph_drops_parameters_that_tell_nothing_apart(sear):
    record_at("prog", functions_called("_Z4worki", "_Z4worki.cold", "_ZZ4mainENKUlvE_clEv", "_ZZ4mainENKUlvE0_clEv"))
    assert folded_names(sear) == ["main::{lambda()#1}::operator()", "main::{lambda()#2}::operator()", "work"]


def test_rust_functions_that_differ_in_their_hash_have_a_row_each(sear):
    record_at("prog", functions_called("_ZN1a3foo17h086b0cfd890a8ea9E", "_ZN1a3foo17h1234567890abcdefE"))
    assert report_rows(sear) == ["a::foo", "a::foo"]
    assert len(set(sear("script", "-F", "ip,sym", "--no-demangle").split()[1::2])) == 2


def test_static_functions_of_one_name_have_a_row_each(sear):
    for name in "ab":
        Path(f"{name}.c").write_text(f"static void helper(void) {{}}\nvoid {name}(void) {{ helper(); }}\n")
    build("prog", "-shared", "a.c", "b.c")
    record_at("prog", [int(address, 16) for address in re.findall(r"(\w+) t helper", shell("nm prog"))])
    assert report_rows(sear) == ["helper", "helper"]
