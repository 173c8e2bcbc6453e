"""sear probe. Real probes are global to a machine, so they are added only in a guest; here tracefs is a folder."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, build, need, need_guest, run_in_guest

SOURCE = PROGRAMS / "probed.c"
BUILDS = ["gcc-O0", "gcc-O2", "clang-O0", "clang-O2"]
FIBONACCI_CALLS = 21891 + 177 + 109  # 2 * fibonacci(n + 1) - 1, for 20, and 10 in a thread, and 9 in a child
MEMBERS = ("shape->name:string shape->tag:string shape->next->corner.x shape->corner.y shape->low shape->high "
           "shape->sides[2] shape->whole shape->kind scale total across=origin.y")


def line_of(word):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"/* {word} */" in line)


def compile_subject(output, *flags, compiler="gcc"):
    if subprocess.run(["gcc", "-E", SOURCE], capture_output=True, check=False).returncode:
        pytest.skip("<sys/sdt.h> is not installed")
    return build(output, *flags, SOURCE, compiler=compiler)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("probe")


@pytest.fixture(scope="module")
def subject(folder):
    """Builds "COMPILER-LEVEL" once."""
    def get(name):
        compiler, level = name.split("-")
        path = folder / f"{compiler}{level}"
        return path if path.exists() else compile_subject(path, "-g", f"-{level}", compiler=compiler)
    return get


@pytest.fixture(scope="module")
def cart(folder):
    return build(folder / "cart", "-g", "-pthread", PROGRAMS / "probed.cpp", ROOT / "examples/fibonacci/fibonacci.cpp",
                 compiler="g++")


@pytest.fixture
def tracefs(scratch, monkeypatch):
    (scratch / "tracefs/events").mkdir(parents=True)
    for name in ("kprobe_events", "uprobe_events"):
        (scratch / "tracefs" / name).touch()
    monkeypatch.setenv("TRACEFS_PATH", str(scratch / "tracefs"))
    return scratch / "tracefs"


def symbols(path):
    """Addresses by demangled name. In these programs, the address of code is also its offset in the file."""
    rows = subprocess.check_output(["nm", "-C", "--defined-only", path], text=True).splitlines()
    return {name: int(address, 16) for address, _, name in (row.split(" ", 2) for row in rows)}


def defined(sear, path, probe, *flags):
    """The name, offset and arguments of each definition."""
    rows = re.findall(r"^[pr]:(\S+) \S+:(0x[0-9a-f]+)\S* ?(.*)$", sear("probe", "-x", path, *flags, "-D", probe), re.M)
    return [(name, int(offset, 16), arguments) for name, offset, arguments in rows]


EVERYWHERE = [["-D", "measure"], ["-D", "measure%return $retval"], ["-D", "a:b=sell"], ["-D", "m*"],
              ["-D", "measure@probed.c"], ["-D", "measure %di x=+8(%si):u8"], ["-V", "forget"]]
MEMBER_PROBE = ["-D", "measure shape->name:string shape->tag:string shape->next->corner.y shape->sides[2] "
                "shape->whole shape->is_set unit[1] scale:x s=scale:u"]
UNOPTIMISED = [["-D", "twice value"], ["-D", "measure:5 area copy.y"], ["-D", f"probed.c:{line_of('INLINED')}"],
               ["-D", f"probed.c:{line_of('PRINT')} scale"], ["-D", "measure;puts*"], ["-L", "measure"],
               ["-L", "measure:2+3"], ["-L", "probed.c:41-47"], ["-V", "measure"], ["-V", "twice"],
               ["-V", "measure:5", "--filter", "s* & !sh*"]]
RIGHT_IN_PERF = {
    "gcc-O0": [*UNOPTIMISED, MEMBER_PROBE, ["-D", "measure $params"], ["-D", "measure:5 $vars"],
               ["-V", "measure:5", "--range"]],
    "gcc-O2": [MEMBER_PROBE, ["-D", "measure $params"], ["-D", "measure+4"]],
    "clang-O0": UNOPTIMISED,
    "clang-O2": [["-D", "measure:5 area scale"], ["-L", "measure"]],
}


@pytest.mark.parametrize("name", BUILDS)
def test_output_equals_that_of_perf(sear, perf, subject, name):
    for args in EVERYWHERE + RIGHT_IN_PERF[name]:
        ours, theirs = (tool("probe", "-x", subject(name), *args) for tool in (sear, perf))
        assert sorted(ours.splitlines()) == sorted(theirs.splitlines()), args


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gsplit-dwarf", "-gz", "-no-pie", "-shared -fPIC"])
def test_other_kinds_of_file_give_the_same_arguments(sear, subject, flags):
    probe = "measure shape->high shape->next->corner.y unit:string"
    expected = "high=+40(%di):b7@3/32 y=+24(+32(%di)):s64 unit_string=+0(%dx):string"
    path = compile_subject("other", "-g", "-O2", *flags.split())
    start = 0x400000 if flags == "-no-pie" else 0
    assert defined(sear, path, probe) == [("probe_other/measure", symbols(path)["measure"] - start, expected)]


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_a_separate_debug_file_serves_a_stripped_program(sear, subject, compression):
    whole = subject("gcc-O0")
    subprocess.run(["objcopy", "--only-keep-debug", whole, "p.debug"], check=True)
    if subprocess.run(["objcopy", f"--compress-debug-sections={compression}", "p.debug"], check=False).returncode:
        pytest.skip("objcopy lacks this compression")
    subprocess.run(["objcopy", "-S", "--add-gnu-debuglink=p.debug", whole, whole.name], check=True)
    assert defined(sear, whole.name, "measure:5 $vars") == defined(sear, whole, "measure:5 $vars")


def test_arm64_has_its_own_registers(sear):
    need("aarch64-linux-gnu-gcc")
    Path("sys").mkdir()
    shutil.copy(next(Path("/usr/include").glob("**/sys/sdt.h"), None) or pytest.skip("no <sys/sdt.h>"), "sys")
    Path("sdt-config.h").touch()
    path = compile_subject("arm", "-g", "-O2", "-I.", compiler="aarch64-linux-gnu-gcc")
    assert defined(sear, path, "measure shape->corner.y scale")[0][2] == "y=+24(%x0):s64 scale=%x1:s32"
    assert re.fullmatch(r"arg1=%x\d+:s32 arg2=%x1:u64 arg3=\\42:s32", defined(sear, path, "%sale")[0][2])


def test_an_offline_module_and_kernel_are_probed_by_symbol(sear):
    module = compile_subject("my-driver.ko", "-g", "-O2", "-c")
    assert (sear("probe", "-m", module, "-D", "sell count total") ==
            "p:probe/sell my_driver:sell+0 count=%di:s32 total=@total+0:s32\n")
    kernel = compile_subject("vmlinux", "-g", "-O2", "-Wl,--defsym=_text=_start,--build-id")
    distance = symbols(kernel)["sell"] - symbols(kernel)["_text"]
    assert sear("probe", "-k", kernel, "-D", "sell count") == f"p:probe/sell _text+{distance} count=%di:s32\n"
    assert "not the one that is running" in sear.fails("probe", "-k", kernel, "-n", "sell")


@pytest.mark.parametrize("probe, event, functions", [
    ("fibonacci", "fibonacci", ["fibonacci(int)"]),
    ("_Z9fibonaccii", "fibonacci", ["fibonacci(int)"]),
    ("shop::Cart::add", "shop_Cart_add", ["shop::Cart::add(int)", "shop::Cart::add(char const*, shop::Item const&)"]),
    ("shop::Cart::add(int)%return", "shop_Cart_add__return", ["shop::Cart::add(int)"]),
    ("shop::Cart::add(char const*, shop::Item const&)", "shop_Cart_add",
     ["shop::Cart::add(char const*, shop::Item const&)"]),
    ("shop::Cart::operator+", "shop_Cart_operator_plus", ["shop::Cart::operator+(int) const"]),
    ("shop::halve", "shop_halve", ["int shop::halve<int>(int)", "long shop::halve<long>(long)"]),
    ("shop::halve<long>", "shop_halve", ["long shop::halve<long>(long)"]),
])
def test_cpp_names_find_their_overloads(sear, cart, probe, event, functions):
    addresses = sorted(symbols(cart)[function] for function in functions)
    assert defined(sear, cart, probe) == [(f"probe_cart/{event}", address, "") for address in addresses]


def hits_under_gdb(program, offsets):
    """How often the program passes each of these offsets."""
    need("gdb")
    start = f"(char *)&main - {symbols(program)['main']}"
    commands = ["starti", *(f'dprintf *({start} + {offset}),"hit {offset}\\n"' for offset in offsets), "continue"]
    text = subprocess.run(["gdb", "-nx", "-batch", "-readnever", *(f"-ex={command}" for command in commands), program],
                          capture_output=True, text=True, check=False).stdout
    if "exited normally" not in text:
        pytest.skip(f"gdb cannot run a program here: {text}")
    return Counter(map(int, re.findall(r"^hit (\d+)$", text, re.M)))


@pytest.mark.parametrize("compiler, flags", [("g++", "-O0"), ("g++", "-O2 -g"), ("clang++", "-O2 -g")])
def test_a_call_through_a_thunk_or_delete_is_one_hit(sear, compiler, flags):
    program = build("wrapped", *flags.split(), PROGRAMS / "wrapped.cpp", compiler=compiler)
    places = [[row[1] for row in defined(sear, program, f"Both::{name}")] for name in ("small", "kept", "~Both")]
    counts = hits_under_gdb(program, sum(places, []))
    assert [sum(counts[offset] for offset in offsets) for offsets in places] == [1, 1, 1]


def test_a_destructor_that_a_library_calls_through_a_stub_has_one_place(sear):
    library = build("w.so", "-shared", "-fPIC", PROGRAMS / "wrapped.cpp", compiler="g++")
    (event, place, _), = defined(sear, library, "Both::~Both")
    assert event == "probe_w/Both_destroy_Both" and defined(sear, library, "_ZN4BothD2Ev")[0][1] == place
    assert defined(sear, library, "_ZN4BothD0Ev")[0][1] != place


def test_a_go_function_is_probed_behind_the_check_that_restarts_it(sear, scratch):
    need("go", "objdump")
    Path("deep.go").write_text("""package main
        type T struct{ n [4]int }
        //go:noinline
        func (t *T) Deep(n int) int { k := t.n[n]; if n == 0 { return k }; return t.Deep(n-1) + k }
        func main() { new(T).Deep(3) }""")
    subprocess.run(["go", "build", "deep.go"], check=True, env={**os.environ, "GOCACHE": str(scratch / "cache")})
    code = subprocess.check_output(["objdump", "-F", "--no-show-raw-insn", "--disassemble=main.(*T).Deep", "deep"],
                                   text=True)
    entry, offset = re.search(r"^(\w+) <main.*File Offset: (\w+)\):$", code, re.M).groups()
    behind = re.search(r"\t(?:jbe|b\.ls).*\n +(\w+):", code)[1]
    expected = int(behind, 16) - int(entry, 16) + int(offset, 16)
    assert defined(sear, "deep", "main.(*T).Deep") == [("probe_deep/main_T_Deep", expected, "")]


def test_probes_that_miscount_or_harm_are_warned_of(sear, subject):
    Path("a.cpp").write_text("void spin(int n) {\n do {\n n--;\n } while (n); }\n"
                             "int main() { try { spin(3); throw 1; } catch (int) {} }")
    program = build("a", "-g", "a.cpp", compiler="g++")
    assert "starts with a loop" in sear.run("probe", "-x", program, "-D", "spin n").stderr
    assert "exception" in sear.run("probe", "-x", program, "-D", "spin%return").stderr
    assert sear.run("probe", "-x", program, "-D", "spin").stderr == ""
    assert sear.run("probe", "-x", subject("gcc-O0"), "-D", "sell%return $retval\r").stderr == ""


def test_the_debug_file_may_be_under_symfs(sear, subject):
    whole = subject("gcc-O0")
    subprocess.run(["strip", whole, "-o", whole.name], check=True)
    assert "no function" in sear.fails("probe", "-x", whole.name, "-D", "measure")
    digits = re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", whole], text=True))[1]
    debug = Path(f"root/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")
    debug.parent.mkdir(parents=True)
    shutil.copy(whole, debug)
    assert defined(sear, whole.name, "measure scale", "--symfs", "root") == defined(sear, whole, "measure scale")


def test_an_indirect_function_is_refused(sear):
    Path("chosen.c").write_text("""__attribute__((target_clones("avx2", "default"))) int f(int n) { return n; }
                                   int main(int n) { return f(n); }""")
    if os.uname().machine != "x86_64":
        pytest.skip("the program is for x86-64")
    assert "indirect function" in sear.fails("probe", "-x", build("chosen", "-g", "chosen.c"), "-D", "f")


def test_a_variable_in_pieces_and_one_that_hides_a_global(sear):
    Path("pair.c").write_text("""struct pair { long first, second; };
        int hidden = 1;
        static inline int inner(int hidden) { return printf("inner"); }
        long outer(struct pair pair) { return inner(rand()) + pair.first * pair.second; }""")
    path = build("pair.so", "-g", "-O2", "-shared", "-fPIC", "-w", "pair.c")
    assert defined(sear, path, "outer pair.second pair.first")[0][2] == "second=%si:s64 first=%di:s64"
    assert "@" not in sear.run("probe", "-x", path, "-D", "inner hidden").stdout


def test_functions_are_listed_by_filter(sear, subject, cart):
    assert sear("probe", "-x", subject("gcc-O0"), "-F", "--filter", "(m* | s* | total) & !main") == "measure\nsell\n"
    assert sear("probe", "-x", cart, "-F", "fib*") == "fibonacci(int)\n"
    assert sear("probe", "-x", cart, "--no-demangle", "-F", "*fib*") == "_Z9fibonaccii\n"


@pytest.mark.parametrize("args, message", [
    (["-D", f"probed.c:{line_of('GONE')} early"], "optimised out"),
    (["-D", "measure nothing"], "no such variable"),
    (["-D", "measure shape.name"], "with '->'"),
    (["-D", "measure shape->absent"], "no member 'absent'"),
    (["-D", "measure shape->sides[4]"], "only 4 elements"),
    (["-D", "measure scale:string"], "is a string"),
    (["-D", "measure $retval"], "needs %return"),
    (["-D", "measure%return scale"], "gone when a function returns"),
    (["-D", "measure:4"], "no code for that line"),
    (["-D", "measure+9999"], "has only"),
    (["-D", "measure+5"], "inside an instruction"),
    (["-D", "twice%return"], "always inlined"),
    (["-D", "twice", "--no-inlines"], "always inlined"),
    (["-D", "measur"], "Did you mean 'measure'"),
    (["-D", "*", "--max-probes", "2"], "--max-probes"),
    (["-D", "1st=measure"], "no digit first"),
    (["-D", "measure %di#"], "cannot take"),
    (["-D", "%sdt_shop:absent"], "no marker"),
    (["-F", "a &"], "bad filter"),
    (["-L", "measure:5-2"], "ends before"),
    (["-F", "-L", "measure"], "a command of its own"),
    (["--cache", "-l"], "--cache"),
])
def test_what_cannot_be_probed_is_explained(sear, subject, args, message):
    assert message in sear.fails("probe", "-x", subject("gcc-O2"), *args)


@pytest.mark.parametrize("name", ["two words", "x\np:evil", "a#b"])
def test_a_path_cannot_add_to_the_definition(sear, subject, tracefs, name):
    shutil.copy(subject("gcc-O2"), name)
    assert "cannot take the path" in sear.fails("probe", "-x", name, "measure")
    assert not (tracefs / "uprobe_events").read_text()


def test_a_name_from_the_file_cannot_add_to_the_definition(sear, subject):
    content = subject("gcc-O2").read_bytes().replace(b"\0scale\0", b"\0s\n-:e\0").replace(b"shop\0sale", b"s\n p\0s/ e")
    Path("odd").write_bytes(content)
    assert defined(sear, "odd", "measure $params")[0][2] == "shape=%di:x64 s_e=%si:s32 unit=%dx:x64"
    assert defined(sear, "odd", "%*")[0][0] == "sdt_s_p/s_e"


def test_the_markers_of_cached_files_are_listed(sear, subject):
    sear("buildid-cache", "--add", subject("gcc-O2"))
    assert re.search(r"sdt_shop:sale +\[SDT event\]", sear("list", "sdt"))
    assert "gccO2" in sear("list", "-v", "sdt")


def test_a_name_in_use_needs_force_and_a_dry_run_writes_nothing(sear, subject, tracefs):
    path, events = subject("gcc-O2"), tracefs / "uprobe_events"
    sear("probe", path, "measure")
    first = events.read_text()
    assert "already exists" in sear.fails("probe", "-x", path, "-a", "sell", "-a", "measure")
    assert "Writing event: p:probe_gccO2/sell " in sear.run("probe", "-nv", "-x", path, "sell").stderr
    sear("probe", "-n", "-d", "*")
    assert events.read_text() == first
    sear("probe", "-f", "-x", path, "measure")
    sear("probe", "-d", "probe_*:*_[0-9]")
    assert events.read_text() == first + first.replace("measure", "measure_1") + "-:probe_gccO2/measure_1\n"
    assert "no probe matches" in sear.fails("probe", "-d", "absent")


def test_tracefs_that_cannot_be_used_is_explained(sear, subject, tracefs):
    (tracefs / "uprobe_events").unlink()
    assert "CONFIG_UPROBE_EVENTS" in sear.fails("probe", "-x", subject("gcc-O2"), "measure")
    os.rmdir(tracefs / "events")
    assert "cannot read the tracepoints" in sear.fails("probe", "-l")


GUEST_SCRIPT = rf"""
export HOME=/tmp
T=/sys/kernel/tracing
trace() {{
    ./sear record -q -B -N -m 512 -o /tmp/data "${{@:2}}" >/dev/null
    ./sear script -i /tmp/data -F event,trace >$1
}}
umount -a -t tracefs,debugfs; ./sear probe -l 2>unmounted
mount -t tracefs nodev $T
setpriv --reuid 65534 --regid 65534 --clear-groups ./sear probe -l 2>unprivileged

for build in gccO0 gccO2 clangO0 clangO2; do
    ./sear probe -q -f -x $build -a 'measure {MEMBERS}' -a 'sell%return got=$retval:s32' -a twice \
        -a probe_$build:sale=%sdt_shop:sale -a 'probed.c:{line_of("PRINT")} shape->corner.x'
done
trace builds.txt -e 'probe_*:*' sh -c './gccO0; ./gccO2; ./clangO0; ./clangO2'
./sear probe -q -d '*'

./sear probe -q -x cart -a 'fibonacci n' \
    -a 'shop::Cart::add(char const*, shop::Item const&) other.code this->prices[1][2]'
trace cart.txt -e 'probe_cart:*' ./sear stat -x, -o counted -e probe_cart:fibonacci ./cart
./sear probe -q -d '*'

./sear probe -q -a 'do_sys_openat2 dfd filename:ustring how->mode same=filename:string@user' \
    -a 'narrow=do_sys_openat2 byte=dfd:s8 short=dfd:s16' \
    -a 'vfs_write count file->f_path.dentry->d_name.name:string'
./sear probe -q -m 9p 'v9fs_file_open file->f_path.dentry->d_iname:string'
trace kernel.txt -e 'probe:*' dd if=unmounted of=/tmp/written bs=7 count=3 status=none
./sear probe -l v9fs_file_open >kernel.listed
./sear probe -q -d '*'

./sear probe -x gccO0 -a twice -a 'sell %nonsense' 2>refused
./sear probe do_int3 2>forbidden
cat $T/?probe_events >left

for tool in ./sear perf; do
    name=$(basename $tool)
    $tool probe -x gccO0 -a 'measure:5 scale a=area shape->name:string' -a 'sell%return $retval' \
        -a 'twice value' 2>$name.added
    ./sear probe -l >$name.listed-by-sear
    if [ $name = sear ]; then
        perf probe -l >listed-by-perf
        perf record -q -B -N --no-bpf-event -o /tmp/data -e probe_gccO0:twice ./gccO0 >/dev/null
        perf script -i /tmp/data -F trace:event,trace >by-perf.txt
        perf probe -d '*' 2>$name.deleted
    else
        ./sear probe -d '*' 2>$name.deleted
    fi
    cat $T/?probe_events >>left
done
"""


@pytest.fixture(scope="module")
def guest(sear, folder, subject, cart):
    """Reads what the script left."""
    need_guest()
    need("perf")
    for name in BUILDS:
        subject(name)
    shutil.copy(sear.path, folder / "sear")
    folder.chmod(0o755)
    run_in_guest("x86_64", ["--cpus", "1"], GUEST_SCRIPT, folder)
    return lambda name: (folder / name).read_text()


def hits(text, event):
    """The arguments of each hit of the events that match."""
    return [rest.strip() for rest in re.findall(rf":{event}: +\(.*?\)(.*)", text)]


@pytest.mark.parametrize("name", BUILDS)
def test_probes_fetch_the_values_that_the_program_has(guest, name):
    text = "\n".join(line for line in guest("builds.txt").splitlines() if name.replace("-", "") in line)
    assert hits(text, "measure") == ['name="outer" tag="tagged" x=-3 y=-6 low=5 high=99 sides=3 whole=258 kind=0x1 '
                                     'scale=3 total=7 across=12']
    assert hits(text, "measure_1") == ["x=5"]
    assert hits(text, "sell__return") == ["got=3"]
    assert len(hits(text, r"twice(?:_1)?")) == 2
    assert re.fullmatch(r"arg1=-9 arg2=\d+ arg3=42", "".join(hits(text, "sale")))


def test_every_call_is_counted_in_threads_and_children(guest):
    assert re.search(rf"^{FIBONACCI_CALLS},", guest("counted"), re.M)


def test_the_argument_of_every_call_is_recorded(guest):
    calls = Counter([20, 10, 9])
    for n in range(20, 1, -1):
        calls.update({n - 1: calls[n], n - 2: calls[n]})
    assert Counter(hits(guest("cart.txt"), "fibonacci")) == {f"n={n}": count for n, count in calls.items()}
    assert hits(guest("cart.txt"), "shop_Cart_add") == ["code=17 prices=6"]


def test_btf_gives_the_arguments_of_the_kernel_and_of_a_module(guest):
    text = guest("kernel.txt")
    assert f'dfd=-100 filename_ustring="/tmp/written" mode={0o666:#x} same="/tmp/written"' in hits(
        text, "do_sys_openat2")
    assert "byte=-100 short=-100" in hits(text, "narrow")
    assert hits(text, "vfs_write") == ['count=0x7 name="written"'] * 3
    assert 'd_iname="unmounted"' in hits(text, "v9fs_file_open")
    assert guest("kernel.listed") == "  probe:v9fs_file_open (on v9fs_file_open in 9p with d_iname)\n"


def test_a_failed_add_leaves_nothing_and_failures_are_explained(guest):
    assert "The kernel says: Invalid register name" in guest("refused")
    assert guest("left") == ""
    assert "mount -t tracefs" in guest("unmounted")
    assert "need root" in guest("unprivileged")
    assert "no probe in the code that handles probes" in guest("forbidden")


def test_perf_and_sear_use_the_probes_of_each_other(guest):
    assert guest("sear.added").replace("sear record", "perf record") == guest("perf.added")
    assert guest("sear.deleted") == guest("perf.deleted")
    assert hits(guest("by-perf.txt"), "twice") == ["value=3", "value=2"]
    for adder in ("sear", "perf"):
        assert guest(f"{adder}.listed-by-sear") == guest("listed-by-perf")
