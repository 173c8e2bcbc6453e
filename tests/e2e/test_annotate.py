"""`sear annotate` as text: shares against perf's and against made recordings, source, and every kind of binary."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from marks import MarkedRecording, build_program
from perfdata import KERNEL, Recording
from support import PROGRAMS, build, need
from terminal import Terminal

SOURCE = PROGRAMS / "annotated.c"
BASE = 0x7F0000000000
ROUNDS = 40_000_000


def figures(text):
    """The figures of each instruction of --stdio, by its address."""
    found = re.findall(r"^((?: +[\d.]+)+) : +([0-9a-f]+):", text, re.MULTILINE)
    return {int(address, 16): cells.split() for cells, address in found}


def sampled(text):
    return {address: cells for address, cells in figures(text).items() if any(map(float, cells))}


def titles(text):
    return re.findall(r"^ +: 0 +0x[0-9a-f]+ <(.*)>:$", text, re.MULTILINE)


def instructions(program, function="hot_loop", objdump="objdump"):
    """The text of each instruction by its address, from objdump's own reading of the whole file."""
    listing = subprocess.check_output([objdump, "--no-show-raw-insn", f"--disassemble={function}", program], text=True)
    return {int(address, 16): text for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.MULTILINE)}


def address_of(program, part_of_name):
    return int(re.search(rf"(\w+) [TW] \w*{part_of_name}", subprocess.check_output(["nm", program], text=True))[1], 16)


def build_id(program):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])


def record(program, samples, events=("cycles",), arch=None, name=None):
    """Makes perf.data from (address, period[, event[, cpu]]) in a program whose addresses are its offsets."""
    recording = Recording()
    made = [recording.event(event, "ip tid time id cpu period", ids=[index + 1]) for index, event in enumerate(events)]
    if arch:
        recording.feature("arch", arch)
    recording.build_id(name or str(program), build_id(program))
    recording.comm(7, "subject", time=1, id=1)
    recording.mmap(7, BASE, 1 << 20, name or str(program), time=2, id=1)
    for time, (address, period, *rest) in enumerate(samples, 10):
        event, cpu = (*rest, 0, 0)[:2]
        recording.sample(made[event], ip=BASE + address, pid=7, tid=7, time=time, id=event + 1, cpu=cpu, period=period)
    recording.write()


@pytest.fixture
def program():
    """Built from a copy of the source, which a test may change, and recorded with one sample."""
    need("objdump", "readelf")
    Path("src").mkdir()
    shutil.copy(SOURCE, "src")
    built = build("subject", "-O2", "-g", "-Wl,--build-id", Path("src/annotated.c").resolve())
    record(built, [(min(instructions(built)), 1)])
    return built


def record_live(perf, compiler, events):
    subject = build("subject", "-O2", "-g", SOURCE, compiler=compiler)
    if perf.run("record", "-o", "perf.data", "-e", events, "--", subject, ROUNDS).returncode:
        pytest.skip("perf cannot record here")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_instruction_gets_the_share_that_perf_gives_it(sear, perf, compiler):
    record_live(perf, compiler, "cpu-clock:u")
    for options in ([], ["-n"], ["--show-total-period"], ["--percent-type", "local-hits"]):
        ours, theirs = (tool("annotate", "--stdio", *options, "hot_loop") for tool in (sear, perf))
        assert sampled(ours) == sampled(theirs) != {}
        assert ours.splitlines()[:3] == theirs.splitlines()[:3]
    reported = re.search(r"(\d+) +\[\.\] hot_loop", perf("report", "--stdio", "-n", "-s", "sym"))[1]
    assert sum(int(cells[0]) for cells in figures(sear("annotate", "-n", "hot_loop")).values()) == int(reported)


def test_a_group_is_laid_out_as_in_perf(sear, perf):
    record_live(perf, "gcc", "{cpu-clock:u,task-clock:u}")
    for options in ([], ["--show-total-period"]):
        ours, theirs = (tool("annotate", "--stdio", *options, "hot_loop") for tool in (sear, perf))
        assert sampled(ours) == sampled(theirs) != {}
        assert ours.splitlines()[:3] == theirs.splitlines()[:3]


def test_stdio2_has_the_labels_arrows_and_operands_of_perf(sear, perf):
    record_live(perf, "gcc", "cpu-clock:u")

    def parts(tool):
        lines = tool("annotate", "--stdio2", "--no-source", "--objdump", "objdump", "--percent-limit", 30).splitlines()
        return lines[:2] + [line.rstrip() for line in lines if re.search("[↓↑→←]|sink", line)]
    assert parts(sear) == parts(perf)


def test_instructions_read_as_objdump_reads_them_in_the_whole_file(sear, program):
    found = re.findall(r" : +([0-9a-f]+): +(.*)", sear("annotate", "hot_loop"))
    assert {int(address, 16): text.split() for address, text in found} == \
        {address: text.split() for address, text in instructions(program).items()}


@pytest.mark.parametrize("kind, wanted", [("local-period", ["25.00", "75.00"]), ("local-hits", ["66.67", "33.33"]),
                                          ("global-period", ["10.00", "30.00"]), ("global-hits", ["50.00", "25.00"])])
def test_percent_types(sear, program, kind, wanted):
    first, second = list(instructions(program))[:2]
    record(program, [(first, 5), (first, 5), (second, 30), (min(instructions(program, "rarely")), 60)])
    assert sampled(sear("annotate", "--percent-type", kind, "hot_loop")) == {first: wanted[:1], second: wanted[1:]}


def test_a_sample_inside_an_instruction_counts_for_it(sear, program):
    address = next(address for address, text in instructions(program).items() if re.match("call|bl", text))
    record(program, [(address + 1, 1)])
    assert sampled(sear("annotate", "hot_loop")) == {address: ["100.00"]}


def test_with_no_name_functions_come_hottest_first(sear, program):
    hot, rare, main = (min(instructions(program, name)) for name in ("hot_loop", "rarely", "main"))
    record(program, [(hot, 30, 0, 1), (rare, 65), (main, 5)])
    assert titles(sear("annotate")) == ["rarely", "hot_loop", "main"]
    assert titles(sear("annotate", "--percent-limit", 10)) == ["rarely", "hot_loop"]
    assert titles(sear("annotate", "-C", 1)) == ["hot_loop"]
    assert titles(sear("annotate", "-d", "subject", "-s", "main")) == ["main"]
    assert "passes the filter" in sear.fails("annotate", "-d", "libc.so.6")


def test_events_are_apart_unless_grouped(sear, program):
    first, second = list(instructions(program))[:2]
    record(program, [(first, 1, 0), (second, 1, 1)], events=("cycles", "faults", "dummy"))
    assert re.findall(r"for (\w+) \(1 samples", sear("annotate")) == ["cycles", "faults"]
    grouped = sear("annotate", "--group", "--skip-empty")
    assert sampled(grouped) == {first: ["100.00", "0.00"], second: ["0.00", "100.00"]}


def test_inlined_code_is_under_its_own_function_and_line(sear, program):
    text = sear("annotate", "hot_loop")
    assert re.search(r"// scramble \(inlined\) at annotated.c:8\n +: 8 +return value \* 2654435761U", text)
    assert re.search(r": 21 +rarely\(\);\n.*(call|bl) +\w+ <rarely>", text)
    assert not re.search(r"rarely\(\)|inlined", sear("annotate", "--no-source", "hot_loop"))


def test_lines_of_source_are_ranked(sear, program):
    calls = [address for address, text in instructions(program).items() if re.search("<rarely>|<srand48@plt>", text)]
    record(program, [(calls[0], 1), (calls[1], 3)])
    text = sear("annotate", "-l", "hot_loop")
    assert "\n   75.00 annotated.c:22\n   25.00 annotated.c:21\n" in text
    assert "<rarely> // annotated.c:21" in text
    assert f"75.00 {Path('src/annotated.c').resolve()}:22" in sear("annotate", "-l", "-P", "--no-source")


def test_raw_bytes_are_those_of_the_file(sear, program):
    found = re.findall(r" : +([0-9a-f]+):   ((?:[0-9a-f]{2} )+)", sear("annotate", "--asm-raw"))
    if os.uname().machine != "x86_64":
        pytest.skip("the instructions here are words, not bytes")
    code = b"".join(bytes.fromhex(encoding) for _, encoding in found)
    assert len(found) == len(instructions(program))
    assert program.read_bytes()[int(found[0][0], 16):].startswith(code)
    assert "QWORD PTR [rip+" in sear("annotate", "-M", "intel")


def test_llvm_objdump_serves_too(sear, program):
    need("llvm-objdump")
    text = sear("annotate", "--stdio2", "--objdump", "llvm-objdump")
    assert re.search(r"→ \w+ +rarely\n", text) and "↑" in text


def test_without_debug_information_there_is_assembly_and_advice(sear, program):
    subprocess.run(["strip", "--strip-debug", program], check=True)
    done = sear.run("annotate")
    assert figures(done.stdout).keys() == instructions(program).keys()
    assert "build with -g" in done.stderr
    assert sear.run("annotate", "-q").stderr == sear.run("annotate", "--no-source").stderr == ""


def test_moved_source_is_named_and_found_by_prefix(sear, program, scratch):
    Path("src").rename("moved")
    done = sear.run("annotate")
    assert f"cannot read the source '{scratch}/src/annotated.c': No such file" in done.stderr
    assert "hot_loop at annotated.c:21" in done.stdout
    done = sear.run("annotate", "--prefix", "moved", "--prefix-strip", len(scratch.parts))
    assert "rarely();" in done.stdout and done.stderr == ""
    assert "needs --prefix" in sear.fails("annotate", "--prefix-strip", 1)


def test_a_relative_source_path_is_found_by_prefix(sear, program, scratch):
    folder = scratch / "src"
    build(program, "-O2", "-g", "-Wl,--build-id", f"-ffile-prefix-map={folder}=./gone", folder / "annotated.c")
    record(program, [(min(instructions(program)), 1)])
    assert "cannot read the source" in sear.run("annotate").stderr
    assert "rarely();" in sear("annotate", "--prefix", "src", "--prefix-strip", 99)


def test_a_cxx_name_needs_no_parameters_and_headings_are_short(sear):
    Path("sum.cpp").write_text("""#include <vector>
        __attribute__((noinline)) int sum(const std::vector<int> &all, int i) { return all[i] + all[i + 1]; }
        int main(int count, char **) { return sum(std::vector<int>(9), count); }""")
    subject = build("subject", "-O1", "-g", "-Wl,--build-id", "sum.cpp", compiler="g++")
    mangled = "_Z3sumRKSt6vectorIiSaIiEEi"
    record(subject, [(min(instructions(subject, mangled)), 1)])
    text = sear("annotate", "sum", encoding="utf-8")
    assert text == sear("annotate", mangled, encoding="utf-8")
    assert "// std::vector<…>::operator[] (inlined) at stl_vector.h" in text


def test_changed_source_is_pointed_out(sear, program):
    source = Path("src/annotated.c")
    os.utime(source, (0, program.stat().st_mtime + 60))
    assert "is newer than the binary" in sear.run("annotate").stderr
    source.write_text("short\n")
    assert "has changed: it lacks lines" in sear.run("annotate").stderr


def test_source_can_neither_drive_the_terminal_nor_block(sear, program):
    source = Path("src/annotated.c")
    source.write_text("\033]0;title\a\rtext\n" * 40)
    assert "?]0;title??text" in sear("annotate")
    source.unlink()
    os.mkfifo(source)
    assert "not a regular file" in sear.run("annotate", timeout=10).stderr


def test_hot_instructions_are_coloured_on_request(sear, program):
    assert "\033[31m 100.00\033[m" in sear("annotate", "--stdio-color")
    assert "\033" not in sear("annotate")


def test_an_unknown_name_gets_suggestions(sear, program):
    assert "Did you mean 'hot_loop'?" in sear.fails("annotate", "hot_lop")
    assert "Did you mean 'hot_loop'?" in sear.fails("annotate", "LOOP")
    assert "no sample in a function called 'zzzzzz'" in sear.fails("annotate", "zzzzzz")


def test_a_template_goes_by_its_name_without_result_and_arguments(sear):
    need("objdump", "readelf", "g++")
    Path("box.cpp").write_text("namespace ns { template <class T> struct box {\n"
                               "  template <class U> static unsigned long fill(U) { return 0; } }; }\n"
                               "int main() { return ns::box<ns::box<int>>::fill(1); }\n")
    built = build("subject", "-O0", "-Wl,--build-id", "box.cpp", compiler="g++")
    record(built, [(address_of(built, "fill"), 1)])
    full = "unsigned long ns::box<ns::box<int> >::fill<int>(int)"
    for name in [full, "ns::box::fill", "ns::box::fill<int>", "ns::box<ns::box<int> >::fill"]:
        assert titles(sear("annotate", name)) == [full]
    for name in ["ns::box", "ns::box::fil", "ns::box::fill<long>", "long"]:
        assert "no sample in a function called" in sear.fails("annotate", name)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the styles are those of x86")
def test_an_unknown_style_is_refused(sear, program):
    assert "'intle' is not a style" in sear.fails("annotate", "-M", "suffix,intle")


def test_samples_in_a_stripped_program_are_not_passed_over_in_silence(sear, program):
    subprocess.run(["strip", program], check=True)
    assert "100% of the samples are in code of 'subject' that has no symbols" in sear.run("annotate").stderr


def test_unnamed_code_is_not_mentioned_when_one_function_is_asked_for(sear):
    program = build_program(Path("subject"), ["main"], ["nameless"])
    MarkedRecording(program).add(["main"], 1).add(["nameless"], 9).write()
    assert "has no symbols" in sear.run("annotate", "--stdio").stderr
    assert "has no symbols" not in sear.run("annotate", "--stdio", "main").stderr


def test_the_title_of_a_long_name_keeps_the_function_and_drops_its_parameters(sear):
    need("objdump", "readelf", "g++")
    Path("long.cpp").write_text("namespace a_rather_long_namespace { template <int> struct thing {}; }\n"
                                "using namespace a_rather_long_namespace;\n"
                                "void fill(thing<1>, thing<2>, thing<3>, thing<4>) {}\nint main() {}\n")
    built = build("subject", "-O0", "-Wl,--build-id", "long.cpp", compiler="g++")
    record(built, [(address_of(built, "fill"), 1)])
    with Terminal(sear.path, "annotate", "fill") as screen:
        assert screen.wait_for("Percent").startswith("fill  /")


def test_a_missing_or_failing_objdump_is_explained(sear, program):
    assert "Install binutils" in sear.fails("annotate", env={**os.environ, "PATH": "/nowhere"})
    assert "cannot run '/no/objdump'" in sear.fails("annotate", "--objdump", "/no/objdump")
    assert "failed with status 1" in sear.fails("annotate", "--objdump", "false")
    assert "printed no instructions" in sear.fails("annotate", "--objdump", "true")


def test_a_binary_that_is_only_in_the_build_id_cache(sear, program):
    wanted = instructions(program).keys()
    sear("buildid-cache", "-a", program)
    program.unlink()
    assert figures(sear("annotate")).keys() == wanted


def test_the_vdso(sear):
    start, end = re.search(r"(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text()).groups()
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(int(start, 16))
        Path("vdso.so").write_bytes(memory.read(int(end, 16) - int(start, 16)))
    need("nm", "readelf")
    symbols = subprocess.check_output(["nm", "-D", "vdso.so"], text=True)
    address = int(re.search(r"(\w+) T __\w+_clock_getres", symbols)[1], 16)
    record("vdso.so", [(address, 1)], name="[vdso]")
    assert sampled(sear("annotate")) == {address: ["100.00"]}


def test_an_arm64_recording(sear):
    need("aarch64-linux-gnu-objdump")
    subject = build("subject", "-O2", "-g", "-Wl,--build-id", SOURCE, compiler="aarch64-linux-gnu-gcc")
    wanted = instructions(subject, objdump="aarch64-linux-gnu-objdump")
    record(subject, [(min(wanted) + 8, 1)], arch="aarch64")
    text = sear("annotate")
    assert figures(text).keys() == wanted.keys() and sampled(text) == {min(wanted) + 8: ["100.00"]}
    compact = sear("annotate", "--stdio2", "--asm-raw")
    assert re.search(r"→ bl +rarely\n", compact) and re.search("d65f03c0 +← ret", compact)
    label = re.search(r"↑ b\.ne +(\w+)\n", compact)[1]
    assert f" {label}: " in compact


@pytest.mark.parametrize("fields", ["", "callchain", "regs_user stack_user"])
def test_many_samples_of_two_events_each_count_once_where_their_code_then_lay(sear, program, fields):
    addresses = list(instructions(program))[:7]
    recording = Recording()
    events = [recording.event(name, f"ip tid time id period {fields}", sample_regs_user=1) for name in ("one", "two")]
    recording.build_id(str(program), build_id(program))
    periods = Counter()
    for time in range(1, 3000):
        if time % 500 == 1:
            path = "/another" if time % 1000 == 1 else str(program)
            recording.mmap(7, BASE, 1 << 20, path, time=time)
        column, address = int(time % 3 == 0), addresses[time % len(addresses)]
        recording.sample(events[column], ip=BASE + address, pid=7, tid=7 + time % 2 * 256, time=time, period=time,
                         callchain=[BASE + address], regs_user=[0], stack_user=bytes(2000))
        periods[address, column] += time * (path != "/another")
    recording.write()
    assert sampled(sear("annotate", "--group", "--show-total-period", "hot_loop")) == {
        address: [str(periods[address, 0]), str(periods[address, 1])] for address in addresses}


def test_a_call_chain_that_overruns_its_sample_is_refused_at_a_known_address_too(sear, program):
    recording = Recording()
    event = recording.event("cycles", "ip tid time period callchain")
    recording.mmap(7, BASE, 1 << 20, str(program), time=1)
    for time in range(2, 200):
        recording.sample(event, ip=BASE + 0x1000, pid=7, time=time)
    recording.records[-1] = recording.records[-1][:-8] + recording.words(1)
    recording.write()
    assert "SAMPLE record" in sear.fails("annotate")


def record_kernel_code(path, start, address, image, offset=0):
    recording = Recording()
    event = recording.event("cycles")
    recording.build_id(path.removesuffix("_text"), build_id(image), misc=KERNEL)
    recording.mmap(-1, start, 1 << 20, path, offset=offset, misc=KERNEL, kind="mmap", time=1)
    recording.sample(event, misc=KERNEL, ip=address, pid=7, tid=7, time=5, period=1)
    recording.write()


def test_a_kernel_function_needs_a_vmlinux_and_is_found_in_it_despite_relocation(sear):
    image = build("image", "-O2", "-g", "-Wl,--build-id", "-Drarely=_text", SOURCE)
    text, address = min(instructions(image, "_text")), list(instructions(image))[3]
    shift = 0xFFFFFFFF9A000000
    record_kernel_code("[kernel.kallsyms]_text", text + shift, address + shift, image, text + shift)
    annotated = sear("annotate", "-k", image, "hot_loop")
    assert sampled(annotated) == {address: ["100.00"]} and "rarely();" in annotated
    Path("kallsyms").write_text(f"{text + shift:x} T _text\n{min(instructions(image)) + shift:x} T hot_loop\n"
                                f"{shift + 0x9000:x} T _etext\n")
    assert "without its vmlinux" in sear.fails("annotate", "--kallsyms", "kallsyms")
    assert sear.run("annotate", "--kallsyms", "kallsyms", "--skip-missing").stderr == ""


def test_a_kernel_module_does_not_pretend_to_know_its_calls(sear):
    code = build("code.o", "-O1", "-g", "-c", SOURCE)
    module = build("subject.ko", "-r", "-Wl,--build-id", code)
    address, start = min(instructions(module)), 0xFFFFFFFFC0000000
    record_kernel_code(str(module), start, start + address, module)
    text = sear("annotate")
    assert sampled(text) == {address: ["100.00"]}
    assert re.search(r"(call|bl) +\[set at load\]", text)
    assert "annotated.c" not in text


def test_a_terminal_gets_the_screen_unless_text_is_asked_for(sear, program):
    record(program, [(min(instructions(program)), 2), (min(instructions(program, "rarely")), 1)])
    with Terminal(sear.path, "annotate") as screen:
        screen.wait_selected("hot_loop")
        screen.press("Enter")
        screen.wait_for("for (long i = 0;")
        screen.press("C-c")
        assert screen.wait_exit() == 0
    with Terminal(sear.path, "annotate", "hot_loop") as screen:
        screen.wait_for("for (long i = 0;")
        assert screen.ask("alternate_on") == "1"
    with Terminal(sear.path, "annotate", "--stdio2") as screen:
        assert screen.wait_exit() == 0
    assert sear("annotate", "--tui") == sear("annotate", "--stdio")
