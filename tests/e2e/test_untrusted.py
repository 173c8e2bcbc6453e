"""What a stranger's recording, binary or link cannot make sear do, and what a failed output leaves."""

import errno
import os
import pty
import re
import resource
import shutil
import signal
import struct
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from marks import CONTEXT_USER, PID, MarkedRecording, build_program
from perfdata import Recording
from stores import Server
from support import build, need
from test_jit import MONOTONIC, Dump, as_root, recording_of

READERS = ["report --stdio", "report --stdio --header -s comm,dso,sym,srcline,srcfile", "report --stats", "report -D",
           "script", "script --header --show-mmap-events --show-task-events -F +srcline,+srccode", "flame --folded",
           "flame -o -", "annotate --stdio", "diff perf.data perf.data", "export --to speedscope -o -", "evlist -v",
           "buildid-list", "buildid-list -H", "doctor -i perf.data"]
WRITERS = ["flame -o out.html", "inject -b -i perf.data -o out.data", "archive"]
STRANGER = 12345
CODE = 0x400000
SOURCE = "int work(int n)\n{\n    return n + 1;\n}\n"


def library(name="lib.so", *flags, source=SOURCE):
    Path("lib.c").write_text(source)
    return build(name, "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id", *flags, "lib.c")


def address_of_code(path):
    need("nm")
    return int(re.search(rb"(\w+) T ", subprocess.check_output(["nm", path]))[1], 16)


def record_in(paths, offset=0x1000, name="app"):
    """A sample at that offset of each file."""
    recording = Recording()
    event = recording.event(name, "ip tid time period callchain", type=1)
    recording.comm(PID, name)
    for number, path in enumerate(paths, 1):
        recording.mmap(PID, CODE * number, CODE, os.fsencode(path), kind="mmap")
        ip = CODE * number + offset
        recording.sample(event, pid=PID, ip=ip, time=number, callchain=[CONTEXT_USER, ip, ip])
    return recording


def run_all(sear, commands, **options):
    """Each must end by itself, and not by a signal."""
    done = {command: sear.run(*command.split(), timeout=30, **options) for command in commands}
    assert {command: run.stderr for command, run in done.items() if not 0 <= run.returncode < 128} == {}
    return done


def opened_by(sear, command):
    """The paths that sear and its children opened for more than a handle."""
    need("strace")
    subprocess.run(["strace", "-fqq", "-o", "calls", "-e", "trace=open,openat", "-e", "status=successful", sear.path,
                    *command.split()], capture_output=True, timeout=30, check=False,
                   env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    calls = Path("calls").read_text(errors="replace") if Path("calls").exists() else ""
    if "perf.data" not in calls:
        pytest.skip("strace cannot trace here")
    return {match[1] for match in re.finditer(r'"([^"]*)", (?![^)]*O_PATH)', calls)}


def make_huge(path):
    Path(path).touch()
    os.truncate(path, 1 << 40)


def link_to(target):
    return lambda path: os.symlink(target, path)


@pytest.mark.parametrize("plant", [os.mkfifo, make_huge, link_to("/dev/zero"), link_to("/proc/self/pagemap")],
                         ids=["fifo", "huge", "device", "proc"])
def test_no_path_in_a_recording_or_a_binary_hangs_or_is_opened_unless_it_is_a_stored_file(sear, plant):
    need("objcopy")
    offset = address_of_code(library("plain.so"))
    library("split.so", "-gsplit-dwarf")
    subprocess.run(["objcopy", "--only-keep-debug", "plain.so", "lib.debug"], check=True)
    subprocess.run(["objcopy", "-g", "-R", ".note.gnu.build-id", "--add-gnu-debuglink=lib.debug", "plain.so",
                    "linked.so"], check=True)
    Path("link").write_bytes(bytes(Path("common.dwz").resolve()) + b"\0" + bytes(range(20)))
    subprocess.run(["objcopy", "--add-section", ".gnu_debugaltlink=link", library("alt.so", "-O1")], check=True)
    planted = [Path(name).absolute() for name in ["mapped", "mapped.ko.xz", f"jit-{PID}.dump", "lib.debug", "lib.c",
                                                  "common.dwz", "split.so.dwp", "app.py", *Path().glob("*.dwo")]]
    files = [*planted[:3], *(Path(f"{name}.so").resolve() for name in ["plain", "split", "linked", "alt"]), "//anon"]
    for path in planted:
        path.unlink(missing_ok=True)
        plant(path)
    python = MarkedRecording((Path("plain.so").resolve(), {"work": offset}), digest=1)
    python.add([("main", str(planted[7]), 1, 2), "work"], 1).write("python.data")
    record_in(files, offset).write()
    deepest = [READERS[5], "annotate --stdio", "flame -o python.html -i python.data"]
    done = run_all(sear, [*READERS, *WRITERS, "inject --jit -i perf.data -o jit.data", deepest[2]])
    assert "work" in done["script"].stdout
    run_all(sear, ["buildid-cache -a mapped", "buildid-list -i plain.so", "probe -x mapped -F",
                   "probe -x plain.so -L work", "probe -x linked.so -V work", "probe -x split.so -V work",
                   "probe -x alt.so -V work"])
    if plant is not make_huge:
        for command in deepest[:2]:
            assert not opened_by(sear, command) & set(map(str, planted))
    for path in planted:
        path.unlink()


def files_under(folder):
    return {path for path in Path(folder).rglob("*") if not path.is_dir()}


def test_dots_in_a_path_do_not_lead_the_cache_or_an_archive_elsewhere(sear, monkeypatch):
    program = library()
    cache = Path("a/b/cache").resolve()
    monkeypatch.setenv("PERF_BUILDID_DIR", str(cache))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    record_in([f"/../..{program}"], address_of_code(program)).write()
    before = files_under(".")
    run_all(sear, ["archive", "inject -b -i perf.data -o /dev/null", f"buildid-cache -a /../..{program}"])
    assert {path for path in files_under(".") - before if cache not in path.absolute().parents} <= {
        Path("perf.data.tar.bz2")}


def test_dots_in_a_path_do_not_lead_inject_out_of_its_root(sear):
    Path("root").mkdir()
    recording = recording_of([(5, 0)], Dump().load(2, "compiled"), **MONOTONIC)
    dump = next(Path().glob("jit-*.dump"))
    recording.mmap(int(dump.stem[4:]), 0x3000, 0x1000, f"/../{dump}")
    recording.write()
    sear("inject", "--jit", "-i", "perf.data", "--symfs", "root", "-o", "out.data")
    assert not list(Path().rglob("jitted-*"))


def test_a_name_is_no_command_and_no_option(sear):
    need("tar", "bzip2", "objdump", "objcopy")
    name = "--checkpoint-action=exec=touch ran;$(touch ran)`touch ran`'\"|touch ran"
    program = library()
    offset = address_of_code(program)
    subprocess.run(["objcopy", f"--redefine-sym=work={name.replace('=', ' ')}", program], check=True)
    identity = sear("buildid-list", "-i", program).split()[0]
    Path(f".debug/{name}/{identity}").mkdir(parents=True)
    Path(f".debug/.build-id/{identity[:2]}").mkdir(parents=True)
    Path(f".debug/.build-id/{identity[:2]}/{identity[2:]}").symlink_to(f"../../{name}/{identity}")
    shutil.copy(program, f".debug/{name}/{identity}/elf")
    recording = record_in([name, program.rename(name).resolve()], offset, name)
    recording.build_id(name, bytes.fromhex(identity))
    recording.write()
    done = run_all(sear, READERS + WRITERS)
    assert "ret" in done["annotate --stdio"].stdout
    with tarfile.open("perf.data.tar.bz2") as archive:
        assert f"{name}/{identity}/elf" in archive.getnames()
    assert not list(Path().rglob("ran"))


def on_terminal(sear, command):
    ours, theirs = pty.openpty()
    with subprocess.Popen([sear.path, *command], stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs,
                          env={**os.environ, "TERM": "dumb", "PERF_PAGER": "cat"}):
        os.close(theirs)
        text = b""
        try:
            while chunk := os.read(ours, 1 << 16):
                text += chunk
        except OSError as end:
            assert end.errno == errno.EIO
    os.close(ours)
    return text.replace(b"\r\n", b"\n")


def test_no_control_character_reaches_a_terminal(sear):
    need("objcopy")
    name = b"<\x1b]0;x\x07\x1b[31m\xc2\x9b2J\x9b2J\xe0\x82\x9b\r\x7f\x08>"
    program = library(source=f'#line 1 "{"".join(f"{chr(92)}{byte:03o}" for byte in name)}.c"\n{SOURCE}')
    Path(os.fsdecode(name + b".c")).write_bytes((b"// " + name + b"\n") * 5)
    offset = address_of_code(program)
    subprocess.run(["objcopy", b"--redefine-sym=work=" + name, program], check=True)
    program = program.rename(os.fsdecode(name)).resolve()
    recording = record_in([program, Path(os.fsdecode(name + b".c")).resolve(), b"/gone/" + name], offset, name)
    recording.events[0].name = os.fsdecode(name).encode(errors="replace").decode()
    recording.build_id(bytes(program) + b".c", bytes(range(20)))
    recording.record("cgroup", recording.words(1) + name.ljust(32, b"\0"))
    for feature in "hostname", "osrelease", "version", "cpudesc", "cpuid":
        recording.feature(feature, recording.pack("I", 64), name.ljust(64, b"\0"))
    recording.write()
    commands = [command.split() for command in READERS + WRITERS]
    commands += [["buildid-cache", "-a", program], ["buildid-cache", "-l"], ["probe", "-x", program, "-F"],
                 ["probe", "-x", program, "-L", "work"], ["report", "-i", name + b"!"], ["list", "sdt"]]
    texts = [on_terminal(sear, command) for command in commands]
    assert b"<?]0;x?" in texts[0]
    for command, text in zip(commands, texts):
        assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\udc80-\udc9f]", text.decode(errors="surrogateescape")), command


def test_characters_reach_a_terminal_whole_wherever_the_buffer_ends(sear):
    stacks = [f"{number}{'日本語😀' * 9} 1\n" for number in range(3000)]
    Path("folded").write_text("".join(stacks), encoding="utf-8")
    assert sorted(on_terminal(sear, ["flame", "--folded", "-i", "folded"]).decode().splitlines(True)) == sorted(stacks)


@pytest.fixture
def recorded(scratch):
    program, places = build_program(scratch / "app", ["work"])
    record_in([program], places["work"]).write()
    return program


@pytest.fixture
def public():
    """A folder that is like /tmp."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        yield Path(folder)


def foreign_link(link, target):
    link.symlink_to(Path(target).resolve())
    os.lchown(link, STRANGER, STRANGER)
    return link


@as_root
@pytest.mark.parametrize("command", ["flame -o {}", "export --to pprof -o {}", "inject -i perf.data -o {}",
                                     "record -o {} true", "stat -o {} true", "list -o {} sw"])
def test_root_writes_through_no_link_of_another_user(sear, recorded, public, command):
    Path("private").mkdir()
    Path("private/file").write_text("precious")
    Path("own").symlink_to(foreign_link(public / "file", "private/file"))
    for path in public / "file", foreign_link(public / "folder", "private") / "file", "own":
        assert f"user {STRANGER}" in sear.fails(*command.format(path).split())
    assert os.listdir("private") == ["file"] and Path("private/file").read_text() == "precious"


@as_root
@pytest.mark.parametrize("command", ["flame -o {}", "record -o {} true", "stat -o {} true"])
def test_root_writes_into_no_fifo_of_another_user(sear, recorded, public, command):
    os.mkfifo(public / "fifo")
    os.chown(public / "fifo", STRANGER, STRANGER)
    assert f"FIFO that belongs to user {STRANGER}" in sear.fails(*command.format(public / "fifo").split())


@pytest.mark.parametrize("command", ["script", "report -D", "inject -i perf.data"])
@pytest.mark.parametrize("filling", [b"", b"\0"], ids=["cut", "overwritten"])
def test_a_recording_that_changes_while_it_is_read_is_an_error(sear, command, filling):
    recording = Recording()
    recording.event("cycles", "ip tid time period")
    sample = struct.Struct("<IHHQiiQQ")
    samples = b"".join(sample.pack(9, 2, sample.size, CODE, 1, 1, time, 1) for time in range(1, 100_000))
    Path("perf.data").write_bytes(recording.pipe_bytes() + samples)
    with subprocess.Popen([sear.path, *command.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        reader.stdout.read(10_000)
        Path("perf.data").write_bytes(filling * 2 * len(samples))
        assert b"'perf.data' was cut short or written over" in reader.communicate(timeout=60)[1]
    assert reader.returncode == 1


@as_root
def test_root_reads_through_no_link_of_another_user(sear, recorded, public):
    link = foreign_link(public / "data", "perf.data")
    assert f"user {STRANGER}" in sear.fails("script", "-i", link)
    assert "work" in sear("script", "-f", "-i", link)
    program = library()
    record_in([foreign_link(public / "app", program)], address_of_code(program)).write()
    assert "work" not in sear("script")
    os.lchown(public / "app", 0, 0)
    assert "work" in sear("script")


@as_root
def test_every_command_wants_force_for_a_recording_of_another_user(sear, recorded):
    os.chown("perf.data", STRANGER, STRANGER)
    with Server() as server:
        done = run_all(sear, [*READERS, *WRITERS, f"push --to parca {server.url} perf.data"])
        assert not server.requests
    assert [command for command, run in done.items() if not run.returncode or "-f" not in run.stderr] == []


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_failed_write_to_standard_output_is_an_error(sear, recorded, redirection):
    sear("buildid-cache", "-a", recorded)
    sear("inject", "-b", "-i", "perf.data", "-o", "perf.data")
    sear("config", "report.children=false")
    quiet = []
    for command in [*READERS, "inject -i perf.data -o -", "archive", "buildid-cache -l", f"probe -x {library()} -F",
                    "list sw", "version", "help", "report -h", "config -l", "flame -o /dev/stdout"]:
        done = subprocess.run(["sh", "-c", f'exec "$@" {redirection}', "sh", sear.path, *command.split()],
                              stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
        if not 0 < done.returncode < 128 or b"cannot" not in done.stderr:
            quiet.append(command)
    assert quiet == []


def test_top_ends_when_it_cannot_write(sear):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy, open("/dev/full", "wb") as full:
        try:
            done = subprocess.run([sear.path, "top", "--stdio", "-d", "1", "-p", str(busy.pid)], timeout=60,
                                  check=False, stdin=subprocess.DEVNULL, stdout=full, stderr=subprocess.PIPE)
        finally:
            busy.kill()
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_a_reader_that_has_left_is_no_error(sear, recorded):
    reading, writing = os.pipe()
    os.close(reading)
    for command in READERS:
        done = subprocess.run([sear.path, *command.split()], stdout=writing, stderr=subprocess.PIPE, check=False)
        assert done.returncode in (0, -signal.SIGPIPE) and b"pipe" not in done.stderr, command
    os.close(writing)


def test_messages_do_not_land_in_a_file_when_the_standard_streams_are_closed(sear, recorded):
    Path("perf.data").write_bytes(Path("perf.data").read_bytes()[:-9])
    assert "cut short" in sear.run("flame", "-o", "open.svg").stderr
    subprocess.run(["sh", "-c", '"$0" flame -o closed.svg 2>&-', sear.path], check=True)
    assert Path("closed.svg").read_bytes() == Path("open.svg").read_bytes()


@pytest.mark.parametrize("command", ["flame -o out", "flame -o link", "export --to firefox -o out", "list -o out",
                                     "inject -i perf.data -o out"])
def test_an_output_that_fails_leaves_the_earlier_one(sear, recorded, command):
    Path("out").write_text("earlier")
    Path("link").symlink_to("out")
    before = files_under(".")
    complaint = sear.fails(*command.split(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert "too large" in complaint and Path("out").read_text() == "earlier"
    assert files_under(".") == before and Path("link").is_symlink()


def test_many_at_once_leave_whole_outputs_and_cache_entries(sear):
    program = library()
    record_in([program], address_of_code(program)).write()
    commands = ["flame --folded -o out", "script -F ip,sym,srcline", f"buildid-cache -a {program}", "archive"] * 6
    running = [subprocess.Popen([sear.path, *command.split()], stdout=subprocess.PIPE) for command in commands]
    texts = [process.communicate()[0] for process in running]
    assert [process.returncode for process in running] == [0] * len(commands)
    assert all(b"lib.c:2" in text for text in texts[1::4])
    assert re.fullmatch(r"app;.*work 1\n", Path("out").read_text())
    with tarfile.open("perf.data.tar.bz2") as archive:
        assert [archive.extractfile(member).read() for member in archive if member.isfile()] == [program.read_bytes()]
    assert not list(Path().rglob("*.tmp"))
