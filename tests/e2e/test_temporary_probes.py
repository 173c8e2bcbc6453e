"""Temporary probes, `latency` and live tracepoints. Probes that trap other processes run in one boot of a guest."""

import platform
import re
import shutil
import struct
import subprocess

import pytest

from manual import blocks_to_run, run_blocks
from support import PROGRAMS, ROOT, build, run_in_guest

FIBONACCI_CALLS = {10: 177, 15: 1973, 20: 21891}  # 2 F(n + 1) - 1

SCRIPT = r"""
out=$PWD
cp sear subject /dev/shm && cd /dev/shm && export HOME=/dev/shm
nobody() { HOME=/nowhere setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
keep() { name=$1; shift; "$@" >"$out/$name" 2>&1; echo "status $?" >>"$out/$name"; }
record() { name=$1; shift; keep "$name" ./sear record -N -o "$out/$name.data" "$@"; }
await() { for ((end = SECONDS + 15; SECONDS < end; )); do "$@" && return; sleep 0.1; done; }
has_kprobe() { grep -q ksys_write /sys/kernel/debug/kprobes/list; }
fibonacci=uprobe:./subject:fibonacci
write=syscalls:sys_enter_write

umount /sys/kernel/tracing /sys/kernel/debug/tracing /sys/kernel/debug 2>/dev/null
keep unmounted ./sear stat -e $write true
mount -t tracefs nodev /sys/kernel/tracing
mount -t debugfs nodev /sys/kernel/debug
echo 2 >/proc/sys/kernel/perf_event_paranoid
keep unreadable nobody ./sear stat -e $write true
keep denied_stat nobody ./sear stat -e kprobe:ksys_write true
keep denied_record nobody ./sear record -o /dev/null -e $fibonacci true
keep unknown ./sear stat -e kprobe:no_such_function true

./subject stranger & stranger=$!
keep count ./sear stat -x, -e "{task-clock,$fibonacci}" ./subject family 15
keep count_writes ./sear stat -x, -e "kprobe:ksys_writ?,kretprobe:ksys_write,$write" ./subject write 100
record family -e "{$fibonacci,page-faults/period=1/}" ./subject family 10
record writes -g -e kprobe:ksys_write,kretprobe:ksys_write,$write ./subject write 100
record returns -g -e uretprobe:./subject:fibonacci ./subject compute 2
record filtered -e 'syscalls:sys_*_write' -e $write --filter 'fd >= 1090' ./subject write 100
record others -a -e $write --exclude-perf -- sleep 0.6

keep peaks ./sear latency -x ./subject nap -- ./subject peaks 20
keep migration ./sear latency -x ./subject migrate -- ./subject migrate 20
keep crowd ./sear latency hrtimer_nanosleep -- ./subject crowd 40
./subject family 10 go & waiting=$!
keep attached ./sear latency -x ./subject fibonacci -p $waiting -- \
    sh -c "touch go; while grep -qs '^State:.[^Z]' /proc/$waiting/status; do sleep 0.1; done"

./sear top --stdio -d 0.25 -p $stranger -s comm,sym -e $write --filter 'fd == 999' >"$out/top" 2>&1 &
await grep -q subject "$out/top"; kill $!; wait $!
./sear top --stdio -d 0.25 -p $stranger -e $fibonacci >"$out/top_probe" 2>&1 &
await grep -q 'fibonacci(int)' "$out/top_probe"; kill $!; wait $!

code() { dd if=/proc/$stranger/mem bs=1 count=1 skip=$address 2>/dev/null | od -An -tx1; }
read -r address <"$out/address"
code >"$out/code"
./sear record -q -N -o killed.data -p $stranger -e $write,kprobe:ksys_write,$fibonacci & recorder=$!
await has_kprobe
await sh -c './sear script -i killed.data 2>&1 | grep -q "fd: "'
code >>"$out/code"
kill -9 $recorder; wait $recorder
await sh -c '! grep -q . /sys/kernel/debug/kprobes/list'
code >>"$out/code"
cat /sys/kernel/debug/kprobes/list /sys/kernel/tracing/[ku]probe_events >"$out/left"
cp killed.data "$out"
kill $stranger
chmod a+r "$out"/*.data

cp "$out/slow/lookups" .
sudo() { "./$@"; }
export -f sudo
keep manual bash -eo pipefail "$out/manual.sh"
"""


def build_subject(folder):
    calls = build(folder / "calls.o", "-c", "-w", "-g", PROGRAMS / "known_calls.c")
    return build(folder / "subject", "-g", "-no-pie", "-pthread", calls, ROOT / "examples/fibonacci/fibonacci.cpp",
                 compiler="g++")


@pytest.fixture(scope="module")
def guest(sear, tmp_path_factory):
    """The folder of what the script kept."""
    if platform.machine() != "x86_64":
        pytest.skip("the x86-64 guest runs this machine's programs")
    folder = tmp_path_factory.mktemp("probes")
    symbols = subprocess.check_output(["nm", build_subject(folder)], text=True)
    address = int(re.search(r"(\w+) T _Z9fibonaccii$", symbols, re.M)[1], 16)
    (folder / "address").write_text(f"{address}\n")
    (folder / "dev/shm").mkdir(parents=True)
    shutil.copy(folder / "subject", folder / "dev/shm")
    shutil.copy(sear.path, folder / "sear")
    building, *probing = blocks_to_run("docs/tasks/probes.md")
    run_blocks(sear, [building], folder / "slow")
    (folder / "manual.sh").write_text("".join(probing))
    run_in_guest("x86_64", ["--cpus", "2"], SCRIPT, folder)
    return folder


@pytest.fixture(scope="module")
def subject(sear, tmp_path_factory):
    """For probes that --no-inherit confines to the command, which may run on this machine."""
    program = build_subject(tmp_path_factory.mktemp("subject"))
    done = sear.run("stat", "-i", "-e", f"uprobe:{program}:main", "true")
    if "privilege" in done.stderr or "no uprobe PMU" in done.stderr:
        pytest.skip("uprobes need root and the uprobe PMU")
    return program


def said(guest, name, status=0):
    text = (guest / name).read_text()
    assert text.endswith(f"status {status}\n"), text
    return text


def counts(text):
    return {name: int(count) for count, name in re.findall(r"^(\d+),,([^,]+),", text, re.M)}


def script(tool, guest, name, *options):
    return tool("script", "-f", "-i", guest / f"{name}.data", *options)


def registers(text, event, register):
    return [int(value, 16) for value in re.findall(rf" {event}:.* {register}:(0x\w+)", text)]


def arguments_of_fibonacci(n):
    return [n] + (arguments_of_fibonacci(n - 1) + arguments_of_fibonacci(n - 2) if n >= 2 else [])


def calls_in(text):
    return tuple(map(int, re.search(r": (\d+) calls?, (\d+) timed", text).groups()))


def calls_of_at_least(text, milliseconds):
    scale = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}
    rows = re.findall(r"^ +(\d+) (\w+) \.\. +\d+ \w+ +(\d+) ", text, re.M)
    return sum(int(count) for start, unit, count in rows if int(start) * scale[unit] >= milliseconds)


def test_stat_counts_threads_and_children_exactly_and_no_stranger(guest):
    text = said(guest, "count")
    assert counts(text) == {"uprobe:./subject:fibonacci": 4 * FIBONACCI_CALLS[15]}
    assert "every process" in text and "task-clock" in text


def test_system_calls_count_alike_by_tracepoint_and_kprobes(guest):
    assert list(counts(said(guest, "count_writes")).values()) == [100, 100, 100]


def test_record_keeps_each_threads_arguments_and_no_strangers(sear, perf, system_perf, guest):
    said(guest, "family")
    for tool in sear, perf, system_perf:
        lines = script(tool, guest, "family", "-F", "tid,event,iregs", "-F", "sw:tid,event").splitlines()
        threads = {line.split()[0] for line in lines}
        assert len(threads) == 4
        for thread in threads:
            own = "\n".join(line for line in lines if line.split()[0] == thread)
            assert registers(own, "uprobe:./subject:fibonacci", "DI") == arguments_of_fibonacci(10)


def test_kprobes_and_tracepoints_record_the_arguments_and_the_result(sear, guest):
    text = script(sear, guest, "writes", "-G", "-F", "tid,event,iregs", "-F", "trace:tid,event,trace")
    assert registers(text, "kprobe:ksys_write", "DI") == list(range(1000, 1100))
    assert registers(text, "kprobe:ksys_write", "DX") == [7] * 100
    assert registers(text, "kretprobe:ksys_write", "AX") == [2**64 - 9] * 100  # EBADF
    assert [int(fd, 16) for fd in re.findall(r"fd: (\w+)", text)] == list(range(1000, 1100))


def test_kernel_probes_and_tracepoints_have_the_programs_stack(sear, guest):
    assert len(re.findall(r" main$", script(sear, guest, "writes", "-F", "ip,sym", "--symfs", guest), re.M)) == 300


def test_stack_at_a_return_is_whole_or_marked(sear, guest):
    stacks = [[line.split()[1] for line in stack.strip().splitlines()]
              for stack in script(sear, guest, "returns", "-F", "ip,sym", "--symfs", guest).strip().split("\n\n")]
    assert stacks[:2] == [["fibonacci(int)", "[truncated]"]] * 2
    assert stacks[2][:2] == ["compute", "main"] and stacks[2][-1] == "_start"


def test_recording_holds_no_pointer_to_a_name(guest):
    data = (guest / "returns.data").read_bytes()
    attributes, = struct.unpack_from("Q", data, 24)
    assert struct.unpack_from("Q", data, attributes + 56) == (0,)


def test_perf_prints_globbed_and_filtered_tracepoints_as_sear_does(sear, perf, system_perf, guest):
    fields = "-F", "comm,tid,cpu,time,event,trace"
    text = script(sear, guest, "filtered", *fields)
    assert (text.count("sys_enter_write:"), text.count("sys_exit_write:")) == (110, 100)
    assert script(sear, guest, "filtered") == script(perf, guest, "filtered")
    assert text.split() == script(system_perf, guest, "filtered", *fields).split()


def test_exclude_perf_drops_only_the_recorders_hits(sear, guest):
    names = set(script(sear, guest, "others", "-F", "comm").split())
    assert "subject" in names and "sear" not in names


def test_top_shows_tracepoints_and_probes(guest):
    assert re.search(r"100\.00% +subject", (guest / "top").read_text())
    assert re.search(r"100\.00% .*fibonacci\(int\)", (guest / "top_probe").read_text())


def test_sigkill_leaves_no_probe(guest):
    before, during, after = (guest / "code").read_text().split()
    assert before == after != during == "cc"
    assert (guest / "left").read_text() == ""


def test_killed_recording_keeps_its_formats(sear, perf, system_perf, guest):
    for tool in sear, perf, system_perf:
        assert "fd: 0x000003e7" in script(tool, guest, "killed")


@pytest.mark.parametrize("name, words", [
    ("unmounted", "mount -t tracefs"), ("unreadable", "Run as root"), ("denied_stat", "needs privilege"),
    ("denied_record", "needs privilege"), ("unknown", "no function 'no_such_function'")])
def test_refusals_are_explained(guest, name, words):
    assert words in said(guest, name, 1)


def test_latency_shows_both_peaks(guest):
    text = said(guest, "peaks")
    assert calls_in(text) == (40, 40) and calls_of_at_least(text, 1) == 40
    assert 4 <= calls_of_at_least(text, 20) < 20
    assert "The probes add" in text


@pytest.mark.parametrize("name, calls", [("attached", 4 * FIBONACCI_CALLS[10]), ("migration", 20)])
def test_latency_times_every_call(guest, name, calls):
    assert calls_in(said(guest, name)) == (calls, calls)


def test_latency_tells_what_a_kretprobe_missed(guest):
    text = said(guest, "crowd")
    calls, timed = calls_in(text)
    assert calls == 40 and timed == calls_of_at_least(text, 200) > 0
    assert sum(map(int, re.findall(r"(\d+) not timed: .*kretprobe", text))) == calls - timed


def test_every_call_of_fibonacci_is_one_sample(sear, subject):
    sear("record", "-i", "-m", "16M", "-e", f"uprobe:{subject}:fibonacci", subject, "compute", 20)
    found = registers(sear("script", "-F", "tid,event,iregs"), f"uprobe:{subject}:fibonacci", "DI")
    assert len(found) == FIBONACCI_CALLS[20] and found == arguments_of_fibonacci(20)


def test_latency_tells_of_calls_beyond_the_kernels_depth(sear, subject):
    text = sear("latency", "-i", "-x", subject, "descend", "--", subject, "descend", 100)
    assert calls_in(text) == (100, 64) and "36 not timed: nested more than 64 deep" in text


def test_stack_at_an_entry_has_the_caller(sear, subject):
    for method in "dwarf", "fp":
        sear("record", "-i", "--call-graph", method, "-e", f"uprobe:{subject}:fibonacci", subject, "compute", 1)
        assert sear("script", "-F", "ip,sym").split()[1:6:2] == ["fibonacci(int)", "compute", "main"]


def test_call_left_by_longjmp_is_not_timed(sear, subject):
    text = sear("latency", "-i", "-x", subject, "leap", "--", subject, "leap", 4)
    assert calls_in(text) == (4, 2) and "2 not timed: left without returning" in text


def test_return_probe_where_exceptions_may_pass_is_warned_of(sear, subject, scratch):
    (scratch / "a.cpp").write_text("void f() { throw 1; } int main() { try { f(); } catch (int) {} }")
    assert "exception" in sear.run("latency", "-i", "-x", build("a", "a.cpp", compiler="g++"), "f", "true").stderr
    assert "exception" in sear.run("stat", "-i", "-e", "uretprobe:libc:qsort", "true").stderr
    assert "exception" not in sear.run("stat", "-i", "-e", f"uretprobe:{subject}:nap", "true").stderr


@pytest.mark.parametrize("event, calls", [
    ("uprobe:{}:fibonacci(int):u", 177), ("uprobe:{}:_Z9fibonaccii+0", 177), ("uprobe:{}:'fibonacci'/name=f/", 177),
    ("uretprobe:{}:fib*", 177), ("uprobe:c:__libc_start_main", 1)])
def test_function_can_be_named_in_many_ways(sear, subject, event, calls):
    done = sear.run("stat", "-i", "-x,", "-e", event.format(subject), subject, "compute", 10)
    assert list(counts(done.stderr).values()) == [calls]


def test_cpp_names_keep_their_colons_and_commas(sear, subject, scratch):
    (scratch / "a.cpp").write_text("namespace a { int f(int, int) { return 0; } int f(int) { return 0; } }\n"
                                   "int main() { return a::f(1, 2) + a::f(1, 2) + a::f(1); }")
    program = build("a", "a.cpp", compiler="g++")
    done = sear.run("stat", "-i", "-x;", "-e", "{uprobe:./a:a::f(int, int):u,uprobe:./a:a::f}", program)
    assert [int(line.split(";")[0]) for line in done.stderr.splitlines()] == [2, 2, 1]
    assert "(2 functions): 3 calls, 3 timed" in sear("latency", "-i", "-x", program, "a::f", "--", program)


@pytest.mark.parametrize("event, words", [
    ("uprobe:main", "a file and a function"), ("kprobe:", "expected a function"), ("kprobe:f+x", "an offset"),
    ("uretprobe:sh:main+4", "first instruction"), ("uprobe:no-such-program:main", "no program or library"),
    ("uprobe:{}:main+2", "inside an instruction"), ("uprobe:{}:main+99999", "has only"),
    ("uprobe:{}:fibonaci", "no function"), ("uprobe:{}:main/config1=1/", "no config term")])
def test_bad_probes_are_refused(sear, subject, event, words):
    assert words in sear.fails("stat", "-i", "-e", event.format(subject), "true")


def test_the_manual_s_page_on_probes_finds_the_slow_keys(guest):
    printed = said(guest, "manual")
    assert "200 calls, 200 timed" in printed and re.findall(r"key=(\d+)", printed) == ["7", "57", "107", "157"]
    assert re.search(r" 4 +uprobe:./lookups:fetch_from_afar", printed)
