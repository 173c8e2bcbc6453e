"""The sort keys of sear report, beside perf, on recordings that are built by hand."""

import re
import subprocess

import pytest

from perfdata import CONTEXT_USER, KERNEL, RAW, USER, Recording
from support import PROGRAMS, build, need
from tracing import add_tracepoint, format_text, payload, store_formats

LIBRARY, HEAP, ANONYMOUS, NOWHERE = 0x7F0000000000, 0x700000, 0x600000, 0x999
MAPS_DATA = 1 << 13
FIELDS = "ip tid time addr cpu period weight_struct data_src transaction phys_addr data_page_size code_page_size"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The path of a program, and the address of each of its symbols."""
    need("nm")
    path = build(tmp_path_factory.mktemp("keys") / "app", "-g", "-no-pie", PROGRAMS / "sort_keys.c")
    symbols = [line.split() for line in subprocess.check_output(["nm", "--defined-only", path], text=True).splitlines()]
    return path, {name: int(address, 16) for address, _, name in symbols}


def start(program, fields, **attr):
    """Threads 7 and 8 of one process, on two sockets."""
    path, symbols = program
    recording = Recording()
    event = recording.event("loads", fields, type=RAW, mmap_data=1, exclude_kernel=1, **attr)
    recording.feature("arch", "x86_64")
    recording.feature("nrcpus", 2, 2)
    recording.feature("cpu_topology", ["0", "1"], ["0", "1"], 0, 0, 0, 1)
    recording.mmap(-1, 2**64 - 2**31, 2**24, "[kernel.kallsyms]_text", offset=2**64 - 2**31, misc=KERNEL)
    recording.comm(7, "app")
    recording.comm(7, "worker", tid=8)
    recording.mmap(7, 0x400000, 0x3000, str(path), kind="mmap")
    recording.mmap(7, 0x403000, 0x2000, str(path), offset=0x2000, kind="mmap", misc=USER | MAPS_DATA)
    recording.mmap(7, LIBRARY, 0x10000, "/absent/libgone.so")
    recording.mmap(7, ANONYMOUS, 0x10000, "//anon", prot=3)
    recording.mmap(7, HEAP, 0x10000, "[heap]", prot=3)
    return recording, event


def samples(program):
    """All of one period, so that the keys decide the order of most rows."""
    at = program[1]
    columns = dict(
        ip=[at["leaf"] + 4, at["leaf"] + 4, at["middle"] + 12, at["main"], LIBRARY + 0x123, NOWHERE, at["_start"] + 2],
        addr=[at["table"] + 8, at["table"] + 8, at["table"] + 200, ANONYMOUS + 0x123, HEAP + 0x456, 0x888, 0],
        weight_struct=[(40, 9, 2), (40, 9, 2), (7, 3, 1), (100, 0, 0), (0, 0, 0), (5, 70, 6), (1, 1, 1)],
        data_src=[0x68100142, 0x68100142, 0x5080144, 0x10268100242, 0, 0x2A100842, 0x1E05080021],
        transaction=[0, 0, 6, 0x11, 0x500000022, 0xFF, 8],
        data_page_size=[4096, 4096, 2 << 20, 1 << 30, 0, 0, 100],
        code_page_size=[4096, 4096, 2 << 20, 1 << 30, 0, 0, 100],
        cgroup=[5, 5, 5, 6, 0, 0, 0],
        tid=[7, 7, 7, 8, 8, 8, 8],
        cpu=[0, 0, 1, 1, 0, 0, 1],
    )
    rows = [dict(zip(columns, values)) for values in zip(*columns.values())]
    return [dict(row, pid=7, period=10, time=10**9 + i * 7 * 10**7, phys_addr=2 * row["addr"])
            for i, row in enumerate(rows)]


@pytest.fixture
def plain(program):
    recording, event = start(program, FIELDS + " cgroup")
    recording.record("cgroup", recording.words(5) + b"/a/b\0\0\0\0")
    recording.record("namespaces", recording.pack("ii", 7, 8) + recording.words(7, *[3, 0xF00] * 7), pid=7, tid=8)
    for sample in samples(program):
        recording.sample(event, **sample)
    recording.write()


@pytest.fixture
def branches(program):
    recording, event = start(program, FIELDS + " branch_stack", branch_sample_type="any")
    recording.feature("branch_stack", bytes(8))
    rows = samples(program)
    for i, sample in enumerate(rows):
        flags = dict(mispred=i < 2, predicted=i >= 2, in_tx=i >= 3, abort=i >= 5, cycles=i // 2)
        recording.sample(event, branch_stack=[(sample["ip"], rows[i - 2]["ip"], flags)], **sample)
    recording.write()


@pytest.fixture
def stacks(program):
    recording, event = start(program, "ip tid time period callchain")
    at = program[1]
    for period, stack in [(50, "leaf middle main"), (30, "middle main"), (13, "leaf main"), (7, "_start")]:
        chain = [at[name] + 12 for name in stack.split()]
        recording.sample(event, pid=7, ip=chain[0], period=period, callchain=[CONTEXT_USER, *chain])
    recording.write()


@pytest.fixture
def tracepoints():
    recording = Recording()
    sale, refund = add_tracepoint(recording, "shop:sale", 1), add_tracepoint(recording, "shop:refund", 2)
    store_formats(recording, {"shop": [
        format_text("sale", 1, [("char item[12]", 8, 12, 0), ("unsigned int price", 20, 4, 0)],
                    '"item=%s price=%u.00", REC->item, REC->price'),
        format_text("refund", 2, [("unsigned int price", 8, 4, 0)], '"price=%05u", REC->price')]})
    recording.comm(7, "app")
    for time, (item, price) in enumerate([(b"tea", 3), (b"tea", 3), (b"cake", 258), (b"bun", 513), (b"bun", 3)], 1):
        recording.sample(sale, pid=7, time=time, raw=payload(recording, 1, recording.pack("12sI", item, price)))
    recording.sample(refund, pid=7, time=9, raw=payload(recording, 2, recording.pack("I", 42)))
    recording.write()


def table(tool, *args):
    """Headings, rules and rows, with their trailing blanks."""
    lines = tool("report", "--stdio", *args).splitlines()
    lines = [line for line in lines if re.match(r" +\d|# +(Overhead|Children|\.\.\.)", line)]
    assert len(lines) > 2
    return lines


def rows(tool, *args):
    return [re.split(r"\s{2,}", line.strip()) for line in table(tool, *args) if not line.startswith("#")]


def orders(keys):
    """Each key as the last column and before another."""
    return [key + rest for key in keys.split() for rest in ("", ",cpu")]


@pytest.mark.parametrize("order", orders("""comm pid dso symoff dso_size socket srcline srcfile time addr
    weight local_weight weight1 weight2 weight3 ins_lat local_ins_lat p_stage_cyc local_p_stage_cyc retire_lat
    local_retire_lat transaction cgroup cgroup_id code_page_size trace""") + ["sym", "symbol", "symbol_size,dso"])
def test_key_is_as_in_perf(sear, perf, plain, order):
    assert table(sear, "-s", order) == table(perf, "-s", order)


@pytest.mark.parametrize("options", ["-s time --ns", "-s time --time-quantum 250ms", "-s srcline --full-source-path",
                                     "-s srcfile --full-source-path", "--mem-mode", "-s cpu,sample,period"])
def test_option_changes_keys_as_in_perf(sear, perf, plain, options):
    assert table(sear, *options.split()) == table(perf, *options.split())


@pytest.mark.parametrize("order", orders("""symbol_daddr symbol_iaddr dso_daddr locked tlb mem snoop blocked phys_daddr
    data_page_size"""))
def test_memory_key_is_as_in_perf(sear, perf, plain, order):
    assert table(sear, "--mem-mode", "-s", order) == table(perf, "--mem-mode", "-s", order)


def test_cache_line_is_as_in_perf_but_has_its_true_offset_in_a_variable(sear, perf, plain):
    ours, theirs = (table(tool, "--mem-mode", "-s", "dcacheline") for tool in (sear, perf))
    assert [line for line in ours if "table" not in line] == [line for line in theirs if "table" not in line]
    assert [line.split()[-1] for line in ours if "table" in line] == ["table+0x0", "table+0xc0"]


@pytest.mark.parametrize("order", orders("dso_from dso_to srcline_from srcline_to addr_from addr_to cycles"))
def test_branch_key_is_as_in_perf(sear, perf, branches, order):
    assert table(sear, "-s", order) == table(perf, "-s", order)


@pytest.mark.parametrize("order", orders("abort in_tx mispredict"))
def test_branch_flag_has_the_rows_of_perf_which_does_not_order_them(sear, perf, branches, order):
    assert sorted(table(sear, "-s", order)) == sorted(table(perf, "-s", order))


@pytest.mark.parametrize("order", ["symbol_from,symbol_to", "symbol_to,symbol_from"])
def test_branch_ends_are_as_in_perf_but_for_its_ipc(sear, perf, branches, order):
    theirs = [line.replace("0.00  [  0.0%]", "-".ljust(14)) for line in table(perf, "-s", order)]
    assert table(sear, "-s", order) == theirs


@pytest.mark.parametrize("options", ["", "-s trace", "-s trace_fields", "-s price", "-s price/raw,cpu", "-s sale.item",
                                     "-s %2.price,comm", "-s sale.*", "-s common_pid", "--raw-trace"])
def test_tracepoint_key_is_as_in_perf(sear, perf, tracepoints, options):
    assert table(sear, *options.split()) == table(perf, *options.split())


@pytest.mark.parametrize("options", ["-s parent", "-s parent -p ^m", "-s parent -p ^m --no-children",
                                     "-s sym -p middle --no-children", "-s srcline --no-children"])
def test_key_on_call_chains_is_as_in_perf(sear, perf, stacks, options):
    assert table(sear, "-g", "none", *options.split()) == table(perf, "-g", "none", *options.split())


def test_callers_have_their_own_addresses(sear, stacks, program):
    totals = {int(row[2], 16): row[0] for row in rows(sear, "-g", "none", "-s", "addr")}
    shares = dict(main="93.00%", middle="80.00%", leaf="63.00%", _start="7.00%")
    assert totals == {program[1][name] + 12: share for name, share in shares.items()}


def test_tid_and_tgid_tell_threads_and_processes_apart(sear, plain):
    assert rows(sear, "-s", "tid") == [["57.14%", "8:worker"], ["42.86%", "7:app"]]
    assert rows(sear, "-s", "tgid") == [["100.00%", "7:app"]]


@pytest.mark.parametrize("order, complaint", [("simd", "no sort key 'simd'"), ("mem", "--mem-mode"),
                                              ("abort", "branch stacks"), ("shop.price", "several events"),
                                              ("till.price", "no event"), ("%3.price", "no event"),
                                              ("refund.item", "no sort key 'refund.item'")])
def test_key_without_an_answer_is_refused_by_name(sear, tracepoints, order, complaint):
    assert complaint in sear.fails("report", "-s", order)
