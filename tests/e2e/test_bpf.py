"""BPF programs are named, stored and annotated. They are loaded and recorded only in a virtual machine."""

import itertools
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from perfdata import SOFTWARE, Recording
from support import ROOT, Tool, build, need, need_guest, run_in_guest

PROGRAMS = ROOT / "tests/programs"
FACTORS = {"early": 0x1111, "first": 0x2222, "other": 0x3333, "alien": 0x4444}
BPF_LINES = r"(?m)^# (?:bpf_prog_info|\tsub_prog|btf info) .*$"

SCRIPT = r"""
export HOME=$PWD
rm -f started stop piece.*
sysctl -q kernel.perf_event_paranoid=2
mount -t bpf bpf /sys/fs/bpf
record() { ./sear record -q -N -e cpu-clock -F 250 "$@"; }
./runner pin early.o /sys/fs/bpf/early
grep -F "[bpf]" /proc/kallsyms >kallsyms
record -o - ./runner run /sys/fs/bpf/early >pipe.data
{ until [ -e started ]; do sleep 0.3; done; ./runner pin alien.o /sys/fs/bpf/alien; } &
record -o all.data sh -c './runner run /sys/fs/bpf/early; ./runner each first.o other.o
                          touch started; ./runner run /sys/fs/bpf/alien'
caller=$(grep -aoP 'bpf_prog_\w{16}_first\b' all.data | tail -1)
./sear annotate -i all.data --stdio -s "$caller" >caller.txt
record -o off.data --no-bpf-event true
record -o piece --switch-output=1K ./runner run /sys/fs/bpf/early
HOME=/tmp setpriv --reuid 65534 --regid 65534 --clear-groups ./sear record -e cpu-clock:u -o - true >user.data 2>user
while [ ! -e stop ]; do ./runner run /sys/fs/bpf/early; done &
timeout 40 ./sear top --stdio -d 1 -e cpu-clock -F 100 | grep -m1 early_inner >top.txt
touch stop
"""


@pytest.fixture(scope="module")
def guest(sear, tmp_path_factory):
    need("clang", "objdump")
    need_guest()
    if not Path("/usr/include/bpf/libbpf.h").exists():
        pytest.skip("libbpf is not installed")
    folder = tmp_path_factory.mktemp("bpf")
    folder.chmod(0o755)
    build(folder / "runner", PROGRAMS / "bpf_runner.c", "-lbpf")
    for name, factor in FACTORS.items():
        build(folder / f"{name}.o", "-target", "bpf", "-O2", "-g", "-c", f"-DNAME={name}", f"-DFACTOR={factor}",
              PROGRAMS / "bpf_subject.c", compiler="clang")
    shutil.copy(sear.path, folder / "sear")
    run_in_guest("x86_64", [], SCRIPT, folder)
    return folder


@pytest.fixture
def perf_with_bpf():
    need("perf")
    options = subprocess.run(["perf", "version", "--build-options"], capture_output=True, text=True, check=False)
    if not re.search(r"\bbpf: \[ on", options.stdout):
        pytest.skip("the installed perf is built without libbpf")
    return Tool(Path(shutil.which("perf")))


def leaves(tool, path):
    """The BPF function of each sample that is in one, without its tag."""
    return re.findall(r"bpf_prog_[0-9a-f]{16}_(\w+)", tool("script", "-f", "-i", path, "-G", "-F", "ip,sym"))


def described(tool, path):
    return re.findall(BPF_LINES, tool("report", "--header-only", "-I", "-f", "-i", path))


def full_name(sear, path, function):
    return re.search(rf"bpf_prog_\w{{16}}_{function}\b", "\n".join(described(sear, path)))[0]


@pytest.mark.parametrize("name", ["all.data", "pipe.data"])
def test_a_program_that_was_loaded_before_has_the_kernels_names(sear, perf, guest, name):
    found = leaves(sear, guest / name)
    assert found.count("early_inner") > 5 and found == leaves(perf, guest / name)
    listed = set(re.findall(r"(\w+) t bpf_prog_\w{16}(\w+)", (guest / "kallsyms").read_text()))
    shown = sear("script", "-f", "-i", guest / name, "--show-bpf-events")
    assert set(re.findall(r"KSYMBOL addr (\w+) .* name bpf_prog_\w{16}(_early\S*)", shown)) == listed
    loads = re.findall(r"BPF_EVENT type 1, flags 0, id (\d+)", shown)
    assert len(listed) == 2 and len(loads) == len(set(loads)) >= (1 if name == "pipe.data" else len(FACTORS))


def test_programs_that_come_and_go_are_named_in_their_turn(sear, perf, guest):
    path = guest / "all.data"
    found = [name.removesuffix("_inner") for name in leaves(sear, path)]
    assert [name for name, _ in itertools.groupby(found)] == list(FACTORS)
    assert found.count("first") > 5 and found.count("other") > 5
    assert leaves(sear, path) == leaves(perf, path)


def test_a_reused_address_has_each_programs_name_and_code_in_its_time(sear):
    """The kernel starts each program at a random offset, so only a made-up recording reuses an address exactly."""
    need("objdump")
    address, stored, recording = 0xffffffffc0001000, b"", Recording()
    event = recording.event("cpu-clock", type=SOFTWARE)
    recording.feature("arch", "x86_64")
    for number, code in enumerate([b"\x55\xc3", b"\xc9\xc3"], 1):
        tag = bytes([number]) * 8
        symbol = struct.pack("<QIHH32s", address, len(code), 1, 0, f"bpf_prog_{tag.hex()}_p{number}".encode())
        recording.record("ksymbol", symbol, time=10 * number)
        recording.sample(event, misc=1, ip=address, pid=1, tid=1, time=10 * number + 1, period=1)
        recording.record("ksymbol", symbol[:14] + b"\1" + symbol[15:], time=10 * number + 2)
        # A bpf_prog_info up to its jited_func_lens, then the arrays of code, addresses and sizes.
        info = struct.pack("<II8sI4xQ72xIIQQ", 1, number, tag, len(code), 0, 1, 1, 8, 16)
        stored += struct.pack("<IIQ", len(info), 24, 0b11001) + info + struct.pack("<8sQQ", code, address, len(code))
    recording.feature("bpf_prog_info", struct.pack("<I", 2) + stored)
    recording.write()
    assert leaves(sear, "perf.data") == ["p1", "p2"]
    for name, instruction in ("0101010101010101_p1", "push"), ("0202020202020202_p2", "leave"):
        assert re.search(rf"100.00 .* {instruction}", sear("annotate", "--stdio", "-s", f"bpf_prog_{name}"))


def test_a_program_that_an_unrecorded_process_loads_is_named(sear, guest):
    assert leaves(sear, guest / "all.data").count("alien_inner") > 5
    assert full_name(sear, guest / "all.data", "alien_inner")


@pytest.mark.parametrize("name", ["first", "other"])
def test_annotation_shows_each_programs_own_code_and_source(sear, guest, name):
    path = guest / "all.data"
    text = sear("annotate", "-f", "-i", path, "--stdio", "-s", full_name(sear, path, f"{name}_inner"))
    assert re.search(rf"value = value \* FACTOR.*\n(.*\n){{0,6}}.*imul +\${FACTORS[name]:#x}", text)
    assert "bpf_subject.c" in text
    assert sum(map(float, re.findall(r"(?m)^ +(\d+\.\d\d) ", text))) == pytest.approx(100, abs=1)


def test_annotation_names_what_a_program_calls(guest):
    text = (guest / "caller.txt").read_text()
    assert re.search(r"call.*<bpf_user_rnd_u32>", text) and re.search(r"call.*<bpf_prog_\w+_first_inner>", text)


def test_programs_are_stored_as_perf_stores_them(sear, perf_with_bpf, guest):
    assert described(perf_with_bpf, guest / "all.data") == described(sear, guest / "all.data")
    assert sum("sub_prog" in line for line in described(perf_with_bpf, guest / "all.data")) == 2 * len(FACTORS)
    assert leaves(perf_with_bpf, guest / "pipe.data") == leaves(sear, guest / "pipe.data")


def test_every_piece_has_the_names_and_the_code(sear, guest):
    pieces = sorted(guest.glob("piece.*"))
    assert len(pieces) > 1 and all(full_name(sear, piece, "early_inner") for piece in pieces)
    assert sum("early_inner" in leaves(sear, piece) for piece in pieces[1:]) > 0


def test_top_names_programs(guest):
    assert re.search(r"bpf_prog_\w{16}_early_inner", (guest / "top.txt").read_text())


@pytest.mark.parametrize("name", ["off.data", "user.data"])
def test_nothing_is_stored_against_the_option_or_without_privilege(sear, guest, name):
    assert not described(sear, guest / name)
    assert "BPF_EVENT" not in sear("script", "-f", "-i", guest / name, "--show-bpf-events")
    assert (guest / "user").read_text().count("\n") == 1 and "BPF" not in (guest / "user").read_text()


def test_public_recordings_programs_are_listed_as_by_perf(sear, perf_with_bpf, corpus):
    path = corpus / "branch-stack-spec-bpf-events-5.19.data"
    assert described(sear, path) == described(perf_with_bpf, path) != []
