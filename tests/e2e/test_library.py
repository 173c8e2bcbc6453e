"""libsear, as its users get it: installed, moved elsewhere, and found through its package files."""

import errno
import math
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from marks import CONTEXT_KERNEL, CONTEXT_USER, KERNEL, PID, MarkedRecording, build_program
from perfdata import Recording
from support import PROGRAMS, ROOT, Tool, build, need
from test_record import NOBODY, paranoid_level

USER_FRAME, KERNEL_FRAME, JIT_FRAME, PYTHON_FRAME, TRUNCATED_FRAME, STATE_FRAME = "012345"
EXACT, SCALED, NOT_COUNTED, UNAVAILABLE = range(4)
ANY_OWNER, SYMBOLS_ONLY, INHERIT = 1, 2, 1
START = 0x400000

# Programs that were built against a release need every one of these for ever, under this version.
EXPORTS = {f"sear_{name}@@SEAR_0.1" for name in """version error_free recording_open recording_close recording_walk
    recording_lost_samples recording_warning counters_open counters_close counters_start counters_stop
    counters_get""".split()}

# The call of `mark` is on line 2, inlined at line 3. It returns to the label.
INLINING = """void mark(void);
static inline __attribute__((always_inline)) void inner(void) { mark(); __asm__ volatile("back: nop"); }
void outer(void) { inner(); }
void mark(void) { __asm__ volatile("sampled: nop"); }
"""


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def rows(text, kind=None):
    return [line.split("|")[bool(kind):] for line in text.splitlines() if not kind or line.startswith(f"{kind}|")]


def counts(text, when):
    return [SimpleNamespace(event=event, state=int(state), value=float(value), unit=unit, coverage=float(coverage),
                            reason=reason) for event, state, value, unit, coverage, reason in rows(text, when)]


@pytest.fixture(scope="module")
def installed(sear):
    """Any user may read it."""
    need("cmake", "make", "pkg-config", "nm")
    if not (sear.path.parent / "libsear.so").exists():
        pytest.skip("the target libsear is not built")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        prefix = Path(folder, "moved")
        output_of("cmake", "--install", sear.path.parent, "--component", "library", "--prefix", f"{folder}/first")
        Path(folder, "first").rename(prefix)
        library = next(prefix.rglob("libsear.so"))
        sanitizers = [f"-fsanitize={name}" for name, sign in [("address", "__asan_"), ("undefined", "__ubsan_")]
                      if sign in output_of("nm", "-D", library)]
        yield SimpleNamespace(prefix=prefix, library=library, sanitizers=sanitizers,
                              strict=["-pedantic", "-Wall", "-Wextra", "-Werror", *sanitizers],
                              linking=[f"-L{library.parent}", "-lsear", f"-Wl,-rpath,{library.parent}"])


@pytest.fixture(scope="module")
def user(installed):
    return Tool(build(installed.prefix / "user", "-O1", "-pthread", f"-I{installed.prefix}/include",
                      *installed.sanitizers, PROGRAMS / "library_user.c", *installed.linking))


@pytest.fixture
def unprivileged():
    """Runs a program as an ordinary user."""
    if paranoid_level() != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    need("setpriv", "env")
    return lambda *command: output_of(*(NOBODY if os.geteuid() == 0 else []), *map(str, command))


@pytest.fixture(scope="module")
def inlining(tmp_path_factory):
    """Three samples in `mark`, of two threads, out of order in the file. Their stacks lack the caller of `outer`."""
    folder = tmp_path_factory.mktemp("inlining")
    (folder / "code.c").write_text(INLINING)
    program = build(folder / "code.so", "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,-Bsymbolic", folder / "code.c")
    at = {name: int(address, 16) for address, _, name in map(str.split, output_of("nm", program).splitlines())}
    made = Recording()
    clock = made.event("cpu-clock", "ip tid time cpu period callchain", type=1)
    made.comm(7, "app")
    made.comm(7, "helper", tid=8)
    made.mmap(7, START, 0x10000, str(program), kind="mmap")
    for time, tid, period in [(3000, 7, 30), (1000, 8, 10), (2000, 7, 20)]:
        made.sample(clock, pid=7, tid=tid, cpu=tid - 7, time=time, period=period, ip=START + at["sampled"],
                    callchain=[CONTEXT_USER, START + at["sampled"], START + at["back"]])
    made.record("lost", made.words(100, 5), time=4000)
    return SimpleNamespace(made=made, path=made.write(folder / "perf.data"), program=str(program), at=at,
                           source=str(folder / "code.c"))


def test_the_example_that_pkg_config_builds_prints_known_stacks(installed, inlining):
    shutil.copytree(ROOT / "examples/stacks", "stacks")
    folder = installed.library.parent
    output_of("make", "-C", "stacks", f"CFLAGS=-std=c99 {' '.join(installed.strict)}",
              env={**os.environ, "PKG_CONFIG_PATH": f"{folder}/pkgconfig"})
    printed = output_of("stacks/stacks", inlining.path, env={**os.environ, "LD_LIBRARY_PATH": str(folder)})
    file = inlining.source
    stack = f"    mark at {file}:4\n    inner (inlined) at {file}:2\n    outer at {file}:3\n    [truncated]\n"
    heads = ["1000 ns: helper, 10 cpu-clock\n", "2000 ns: app, 20 cpu-clock\n", "3000 ns: app, 30 cpu-clock\n"]
    assert printed == "".join(head + stack for head in heads) + "5 samples lost\n"


def test_the_example_that_cmake_builds_counts_its_thousand_page_faults(installed, unprivileged):
    need("c++")
    folder = installed.prefix / "count"
    output_of("cmake", "-S", ROOT / "examples/count", "-B", folder, f"-DCMAKE_PREFIX_PATH={installed.prefix}",
              f"-DCMAKE_CXX_FLAGS=-std=c++11 {' '.join(installed.strict)}")
    output_of("cmake", "--build", folder)
    faults, clock = unprivileged(folder / "count", "page-faults,task-clock").splitlines()
    assert re.fullmatch(r"task-clock:u: [\d.]+ msec", clock)
    most = 1300 if installed.sanitizers else 1002  # A sanitizer touches its shadow too.
    assert 1000 <= int(faults.removeprefix("page-faults:u: ")) <= most


def test_it_exports_the_header_s_functions_and_nothing_else(installed):
    listing = output_of("nm", "-D", "--defined-only", "--format=posix", installed.library)
    assert {line.split()[0] for line in listing.splitlines()} - {"SEAR_0.1"} == EXPORTS
    declared = re.findall(r"\b(sear_\w+)\(", (installed.prefix / "include/sear/sear.h").read_text())
    assert set(declared) - {"sear_visitor"} == {name.split("@")[0] for name in EXPORTS}
    assert "[libsear.so.0]" in output_of("readelf", "-d", installed.library)


def test_the_header_the_library_the_package_and_the_program_agree_on_the_version(sear, installed, user):
    version = re.search(r"\d+\.\d+\.\d+", sear("--version"))[0]
    number = str(int("{}{:02}{:02}".format(*map(int, version.split(".")))))
    assert rows(user(), "version") == [[number, number]]
    assert output_of("pkg-config", "--modversion", installed.library.parent / "pkgconfig/sear.pc").strip() == version


def test_it_has_no_means_to_print_exit_fork_or_handle_a_signal(installed):
    imports = set(re.findall(r" U (\w+)", output_of("nm", "-D", installed.library)))
    forbidden = r"_*(std(out|err)|v?printf(_chk)?|puts|perror|exit|abort|assert_fail|raise|kill|v?fork|posix_spawnp?|" \
                r"system|popen|sigaction|signal|(un)?setenv|putenv|chdir|umask|setlocale|mallopt)"
    assert "malloc" in imports and not [name for name in imports if re.fullmatch(forbidden, name)]


@pytest.mark.parametrize("part", ["file", "pipe", "count"])
def test_it_leaves_the_process_alone(installed, user, inlining, part):
    need("strace")
    if installed.sanitizers:
        pytest.skip("a sanitizer sets limits and handlers of its own")
    arguments = {"file": ["walk", inlining.path, 0, 0], "pipe": ["walk", "-", 0, 0], "count": ["loop", "cs,cycles", 1]}
    Tool(Path("strace"))("-f", "-o", "calls", user.path, *arguments[part], env={**os.environ, "SEAR_THREADS": "4"},
                         input=inlining.made.pipe_bytes(), text=False)
    calls = Path("calls").read_text()
    assert re.search(r"code\.so|perf_event_open", calls)
    assert not re.findall(r"(?:clone3?|fork|rt_sig\w+|setitimer|sched_set\w+|setrlimit)\(|PR_SET_\w+|RLIMIT_\w+, \{",
                          calls)


def test_samples_come_in_time_order_with_all_their_fields(user, inlining):
    printed = user("walk", inlining.path, 0, 0)
    assert rows(printed, "sample") == [["1000", "helper", "7", "8", "1", "cpu-clock", "10"],
                                       ["2000", "app", "7", "7", "0", "cpu-clock", "20"],
                                       ["3000", "app", "7", "7", "0", "cpu-clock", "30"]]
    sampled, back = (f"{inlining.at[name]:x}" for name in ("sampled", "back"))
    assert rows(printed, "frame") == 3 * [[USER_FRAME, "mark", inlining.program, inlining.source, "4", "0", sampled],
                                          [USER_FRAME, "inner", inlining.program, inlining.source, "2", "1", back],
                                          [USER_FRAME, "outer", inlining.program, inlining.source, "3", "0", back],
                                          [TRUNCATED_FRAME, "[truncated]", "-", "-", "0", "0", "0"]]
    assert rows(printed)[-2:] == [["lost", "5"], ["again", str(errno.EALREADY)]]


def test_symbols_only_leaves_out_inlined_functions_and_lines(user, inlining):
    frames = rows(user("walk", inlining.path, SYMBOLS_ONLY, 1), "frame")[:-1]
    assert [(frame[1], frame[3], frame[4]) for frame in frames] == [("mark", "-", "0"), ("outer", "-", "0")]


def test_a_pipe_gives_what_a_file_does(user, inlining):
    piped = user("walk", "-", 0, 0, input=inlining.made.pipe_bytes(), text=False).decode()
    assert piped == user("walk", inlining.path, 0, 0)


def test_a_visitor_can_stop_a_long_walk_without_a_failure(user):
    made = Recording()
    made.sample(made.event("cycles"), pid=1, ip=0x1234, time=5)
    made.records *= 20000
    printed = user("walk", made.write(), 0, 2)
    assert rows(printed, "frame") == 2 * [[USER_FRAME, "-", "-", "-", "0", "0", "1234"]]
    assert not rows(printed, "error")


def test_each_kind_of_frame_is_told_apart(user, tmp_path):
    made = MarkedRecording(build_program(tmp_path / "app", ["start", "c_work"]), "offcpu-time")
    made.add(["[truncated]", "start", ("work", "/src/app.py", 3, 5), "c_work", "[blocked]"], 1)
    made.mmap(PID, 0x9000000, 0x1000, "//anon")
    made.sample(made.events[0], KERNEL, pid=PID, time=9000, ip=2**64 - 0x10000,
                callchain=[CONTEXT_KERNEL, 2**64 - 0x10000, CONTEXT_USER, 0x9000010])
    frames = rows(user("walk", made.write(), 0, 0), "frame")
    assert [frame[:2] for frame in frames] == [
        [STATE_FRAME, "[blocked]"], [USER_FRAME, "c_work"], [PYTHON_FRAME, "work"], [USER_FRAME, "start"],
        [TRUNCATED_FRAME, "[truncated]"], [KERNEL_FRAME, "-"], [JIT_FRAME, "-"]]
    assert frames[2][2:5] == ["/src/app.py", "/src/app.py", "5"]


def test_a_warning_is_handed_over_and_not_printed(user, inlining):
    Path("cut.data").write_bytes(inlining.made.pipe_bytes()[:-4])
    done = user.run("walk", "cut.data", 0, 0)
    assert len(rows(done.stdout, "sample")) == 3 and done.stderr == ""
    assert "cut.data" in rows(done.stdout, "warning")[0][0]


@pytest.mark.parametrize("arguments, number, words", [
    (["walk", "absent.data", 0, 0], errno.ENOENT, "absent.data"),
    (["walk", __file__, ANY_OWNER, 0], 0, "test_library.py"),
    (["walk", "absent.data", 64, 0], errno.EINVAL, "no flag 0x40"),
    (["pages", "faults", 64], errno.EINVAL, "no flag 0x40"),
    (["pages", "falts", 0], 0, "falts"),
    (["pages", "", 0], 0, "event"),
])
def test_a_failure_is_returned_with_its_cause(user, arguments, number, words):
    done = user.run(*arguments)
    [[kind, found, message]] = rows(done.stdout)
    assert (kind, int(found), done.stderr, done.returncode) == ("error", number, "", 0) and words in message


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_user_s_file_is_read_only_on_request(user, inlining):
    os.chown(shutil.copy(inlining.path, "theirs.data"), 4711, 4711)
    assert "belongs to user 4711" in rows(user("walk", "theirs.data", 0, 0), "error")[0][1]
    assert len(rows(user("walk", "theirs.data", ANY_OWNER, 0), "sample")) == 3


def test_threads_with_small_stacks_walk_side_by_side(user, inlining):
    assert rows(user("threads", inlining.path)) == 4 * [["frames", "12"]]


def test_running_out_of_memory_at_any_allocation_is_an_error_and_no_more(installed, user, inlining):
    if installed.sanitizers:
        pytest.skip("a sanitizer has an allocator of its own")
    done = user.run("starve", inlining.path, "faults")
    assert (done.returncode, done.stderr) == (0, "")
    rounds = [rows(text) for text in done.stdout.split("round\n")[1:]]
    assert len(rounds) > 50 and rounds[0] == 2 * [["error", str(errno.ENOMEM), "out of memory"]]
    assert {tuple(found[0][:2]) for found in rounds} == {("error", str(errno.ENOMEM)), ("frames", "12")}
    assert [row[0] for row in rounds[-1]] == ["frames", "loop"]


@pytest.mark.parametrize("events", ["page-faults", "{page-faults,task-clock}"])
@pytest.mark.parametrize("flags, first", [(0, 300), (INHERIT, 5300)])
def test_each_region_counts_from_zero_and_new_threads_only_on_request(user, unprivileged, events, flags, first):
    printed = unprivileged(user.path, "pages", events, flags)
    for when, least, slack in [("first", first, 30 + first // 5), ("second", 20, 8)]:
        count = counts(printed, when)[0]
        assert (count.event, count.state, count.coverage) == ("page-faults:u", EXACT, 1)
        assert least <= count.value <= least + slack
    for count in counts(printed, "before") + counts(printed, "unstarted"):
        assert count.state == NOT_COUNTED and math.isnan(count.value)


def test_what_cannot_be_counted_is_marked_with_the_reason_and_the_rest_goes_on(user, unprivileged):
    *lacking, clock = counts(unprivileged(user.path, "loop", "software/config=99/,cs,duration_time,cpu-clock", 1000),
                             "loop")
    assert [(count.state, math.isnan(count.value)) for count in lacking] == 3 * [(UNAVAILABLE, True)]
    assert all(words in count.reason for words, count in zip(["refused", "in the kernel", "no counter"], lacking))
    assert (clock.state, clock.unit, clock.reason) == (EXACT, "msec", "-") and 0 < clock.value < 1000


def test_a_hybrid_processor_has_a_count_for_each_kind_of_core(user):
    printed = Tool(ROOT / "tools/pretend-cpu")("alderlake", user.path, "loop", "cycles:u,faults:u", 1)
    assert [count.event.split("/")[0] for count in counts(printed, "loop")] == ["cpu_atom", "cpu_core", "faults:u"]
    assert counts(printed, "loop")[-1].state == EXACT
