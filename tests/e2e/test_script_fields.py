"""The fields and records of sear script that need other hardware or privileges, against perf 6.12 on built files."""

import struct

import pytest

from perfdata import CONTEXT_KERNEL, CONTEXT_USER, GUEST_KERNEL, KERNEL, RAW, SOFTWARE, TRACEPOINT, U64, padded, text
from script_support import agreed, started

BRANCH_INSTRUCTIONS, BPF_OUTPUT = 4, 10
KERNEL_TEXT, MODULE_TEXT, BPF_TEXT = 0xffffffff81000000, 0xffffffffc0100000, 0xffffffffc0000000


@pytest.mark.parametrize("flags", ["", "-F ins_lat", "-F weight,retire_lat", "-F raw:addr,phys_addr,data_src",
                                   "-F +flags", "-F data_page_size,code_page_size"])
def test_a_memory_access_has_its_latencies(sear, perf, flags):
    recording, event = started("addr weight_struct data_src phys_addr data_page_size code_page_size", type=RAW)
    for source, page_size in ((0x68100142, 2 << 20), (0x1a68101042, 1 << 30), (0x5080144, 0)):
        recording.sample(event, pid=7, ip=0x1100, time=10, addr=0x7000, weight_struct=(310, 27, 5), data_src=source,
                         phys_addr=0x9000, data_page_size=page_size, code_page_size=4096)
    printed = agreed(sear, perf, recording, flags)
    assert flags != "-F ins_lat" or printed.split() == ["27"] * 3


@pytest.mark.parametrize("arch", "x86_64 i686 aarch64 armv7l ppc64 s390x mips loongarch64".split())
def test_registers_have_the_names_of_their_architecture(sear, perf, arch):
    recording, event = started("regs_user regs_intr", arch=arch, sample_regs_user=2**64 - 1, sample_regs_intr=0b1010)
    recording.sample(event, pid=7, time=10, regs_user=list(range(64)), regs_intr=[2**63, 0])
    recording.sample(event, pid=7, time=11, regs_intr=[1, 2], abi=1)
    assert ":0x3f" in agreed(sear, perf, recording, "-F tid,iregs,uregs")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("fields", ["brstack", "brstack,dso", "ip,brstacksym,dso", "brstackoff,dsoff",
                                    "brstackoff,brstacksym", "brstacksym,brstack"])
def test_branches_have_their_ends_and_their_outcome(sear, perf, fields, order):
    recording, event = started("branch_stack", order, branch_sample_type="any type_save")
    outcomes = [dict(type=n, spec=n % 4, cycles=n, mispred=n & 1, predicted=n >> 1 & 1, in_tx=n >> 2 & 1, abort=n >> 3)
                for n in range(16)] + [dict(type=15, new_type=n) for n in range(8)]
    recording.sample(event, pid=7, ip=0x1100, time=10, branch_stack=[(0x1100, 0x9000, flags) for flags in outcomes])
    recording.sample(event, pid=7, ip=0x1100, time=11)
    assert "/M/X/A/13/SERROR/" in agreed(sear, perf, recording, f"-F {fields}")


@pytest.mark.parametrize("flags", ["", "-G", "-F addr", "-F +addr", "-F tid,flags,ip,sym,addr", "-F +pid"])
def test_a_sample_of_every_branch_has_its_target(sear, perf, flags):
    recording, event = started("addr callchain", config=BRANCH_INSTRUCTIONS)
    recording.sample(event, pid=7, ip=0x1100, addr=0x1200, time=10, callchain=[CONTEXT_USER, 0x1100, 0x1300])
    assert ("=>" in agreed(sear, perf, recording, flags)) == (flags != "-F +pid")


def with_kernel(recording):
    recording.mmap(-1, KERNEL_TEXT, 0x100000, "[kernel.kallsyms]_text", KERNEL_TEXT, KERNEL, "mmap")
    recording.mmap(-1, MODULE_TEXT, 0x1000, "/absent/listed.ko", 0, KERNEL, "mmap")
    recording.mmap(-1, MODULE_TEXT + 0x1000, 0x1000, "/absent/snd-pcm.ko", 0, KERNEL, "mmap")
    recording.build_id("/absent/listed.ko", b"m" * 20, KERNEL)
    recording.build_id("/absent/snd-pcm.ko", b"s" * 20)
    recording.build_id("[kernel.kallsyms]", b"k" * 20, KERNEL)
    with open("kallsyms", "w") as symbols:
        symbols.write(f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT + 0x100:x} T schedule\n{KERNEL_TEXT + 0x200:x} T idle\n")


@pytest.mark.parametrize("flags", ["", "--show-kernel-path", "-F ip,dsoff", "-F brstackoff"])
def test_kernel_modules_have_a_name_or_a_path(sear, perf, flags):
    recording, event = started("branch_stack", branch_sample_type="any")
    with_kernel(recording)
    for address in (MODULE_TEXT + 0x10, MODULE_TEXT + 0x1010, KERNEL_TEXT + 0x110):
        recording.sample(event, KERNEL, pid=7, ip=address, time=10, branch_stack=[(address, address + 4, {})])
    assert agreed(sear, perf, recording, f"--symfs . {flags}")


def test_branches_are_named_by_their_symbols(sear, perf):
    recording, event = started("branch_stack", branch_sample_type="any")
    with_kernel(recording)
    recording.sample(event, KERNEL, pid=7, ip=KERNEL_TEXT + 0x110, time=10,
                     branch_stack=[(KERNEL_TEXT + 0x108, KERNEL_TEXT + 0x200, {})])
    assert "schedule+0x8/idle+0x0/" in agreed(sear, perf, recording, "--kallsyms kallsyms -F brstacksym")


@pytest.mark.parametrize("flags", ["", "-F sw:tid,bpf-output", "-F -bpf-output"])
def test_what_a_bpf_program_sent_is_dumped(sear, perf, flags):
    recording, event = started("raw", type=SOFTWARE, config=BPF_OUTPUT)
    for raw in (b"hello world\0", bytes(range(25, 45)), b"a\0b\0", b"1234", b""):
        recording.sample(event, pid=7, ip=0x1100, time=10, raw=raw)
    assert agreed(sear, perf, recording, flags)


@pytest.mark.parametrize("zone, flags", [("UTC", "-F +tod"), ("EST5", "-F tod,tid --ns --show-task-events")])
def test_the_time_of_day_comes_from_the_recorded_clocks(sear, perf, monkeypatch, zone, flags):
    monkeypatch.setenv("TZ", zone)
    recording, event = started(use_clockid=1, clockid=1)
    recording.feature("clock_data", 1, 1, U64(1700000000_123456789), U64(5000))
    for time in (10, 2 * 10**9):
        recording.sample(event, pid=7, ip=0x1100, time=time)
    assert "2023-11-14" in agreed(sear, perf, recording, flags)


def test_samples_of_a_guest_have_its_machine_and_processor(sear, perf):
    recording, event = started()
    recording.record("id_index", recording.words(1, event.ids[0], 0, 0, 7, 1234, 3))
    recording.sample(event, GUEST_KERNEL, pid=7, ip=0x1100, time=10)
    assert agreed(sear, perf, recording, "-F +machine_pid,+vcpu").startswith("VM: 1234 VCPU:003 ")


def eventful():
    """One record of each kind that can be shown, and samples out of time order."""
    recording, event = started("cgroup")
    where = dict(pid=7, time=3, cpu=1)
    recording.record("cgroup", recording.words(5) + text("/system.slice/a"), **where)
    recording.record("namespaces", recording.pack("ii", 7, 7) + recording.words(7, *range(14)), **where)
    recording.record("ksymbol", recording.pack("QIHH", BPF_TEXT, 16, 1, 0) + text("bpf_prog_x"), **where)
    recording.record("bpf_event", recording.pack("HHI8x", 2, 0, 4), **where)
    recording.record("text_poke", padded(recording.pack("QHH", BPF_TEXT + 2, 2, 2) + b"abcd"), KERNEL, **where)
    recording.record("switch", misc=1 << 13, **where)
    recording.record("lost", recording.words(event.ids[0], 4), **where)
    recording.record("lost_samples", recording.words(2), **where)
    recording.task("fork", 7, 8, 7, time=4)
    recording.record("finished_round")
    recording.sample(event, pid=7, ip=0x1100, time=2000, cgroup=5, cpu=1)
    recording.sample(event, pid=7, tid=8, ip=0x1100, time=1000, cgroup=6)
    recording.task("exit", 7, 8, 7, time=3000)
    recording.record("finished_round")
    return recording


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("kind", "task mmap switch lost namespace cgroup round bpf text-poke".split())
def test_other_records_are_shown_on_request(sear, perf, kind, pipe):
    assert "PERF_RECORD_" in agreed(sear, perf, eventful(), f"--show-{kind}-events -F +misc", pipe)


@pytest.mark.parametrize("flags", ["-F +cgroup", "-C 1", "-c other", "--pid 7", "--tid 8", "--dsos worker",
                                   "--time 0.0000015,", "--deltatime --ns"])
def test_only_the_filter_on_processors_holds_for_other_records(sear, perf, flags):
    assert agreed(sear, perf, eventful(), f"--show-task-events --show-switch-events {flags}")


@pytest.mark.parametrize("flags", ["-D", "--dump-unsorted-raw-trace", "-D --show-task-events -F tid,ip"])
def test_a_dump_has_each_samples_line_too(sear, perf, flags):
    recording, event = started("callchain")
    for time in (20, 10):
        recording.sample(event, pid=7, ip=0x1100, time=time, callchain=[CONTEXT_KERNEL, CONTEXT_USER, 0x1100])
    assert "raw event" in agreed(sear, perf, recording, flags)


def test_a_dump_reads_standard_input_too(sear, perf):
    data = eventful().pipe_bytes()
    printed = sear("script", "-D", "-i", "-", input=data, text=False)
    assert printed == perf("script", "-D", "-i", "-", input=data, text=False)


def test_losses_are_warned_of(sear):
    warnings = sear.run("script", "-i", eventful().write()).stderr
    assert "lost 4 records" in warnings and "2 samples of 'event' (50.00%)" in warnings


FORMAT = b"""name: wake
ID: 42
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:1;
\tfield:void * caller;\toffset:16;\tsize:8;\tsigned:0;
\tfield:int prio;\toffset:24;\tsize:4;\tsigned:1;

print fmt: "comm=%s prio=%03d caller=%pS", REC->comm, REC->prio, REC->caller
"""
PAGE_HEADER = b"""\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;
\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;
\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;
\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;
"""


def tracing_data():
    """After trace-cmd.dat(5)."""
    def sized(data):
        return struct.pack("<Q", len(data)) + data

    return (b"\x17\x08Dtracing0.6\0" + struct.pack("<BBI", 0, 8, 4096) + b"header_page\0" + sized(PAGE_HEADER)
            + b"header_event\0" + sized(b"") + struct.pack("<II", 0, 1) + b"sched\0" + struct.pack("<I", 1)
            + sized(FORMAT) + struct.pack("<IIQ", 0, 0, 0))


@pytest.mark.parametrize("flags", ["", "-F trace", "-F trace:tid,trace,ip,sym", "-F +flags,+period", "-G"])
def test_a_tracepoint_is_printed_through_its_format(sear, perf, flags):
    recording, event = started("raw callchain", type=TRACEPOINT, config=42)
    with_kernel(recording)
    recording.feature("tracing_data", tracing_data())
    raw = struct.pack("<HBBi8sQi", 42, 0, 0, 7, b"worker", KERNEL_TEXT + 0x108, 20)
    recording.sample(event, KERNEL, pid=7, ip=KERNEL_TEXT + 0x110, time=10, raw=raw,
                     callchain=[CONTEXT_KERNEL, KERNEL_TEXT + 0x110])
    assert "comm=worker prio=020 caller=schedule+0x8" in agreed(sear, perf, recording, f"--kallsyms kallsyms {flags}")


@pytest.mark.parametrize("flags, message", [
    ("-F tod", "-k monotonic"),
    ("-F cgroup", "--all-cgroups"),
    ("-F iregs", "-I"),
    ("-F uregs", "--user-regs"),
    ("-F sw:trace", "'trace'"),
    ("-F hw:bpf-output", "'bpf-output'"),
    ("-F tid,srccode", "'ip'"),
])
def test_a_field_that_perf_refuses_is_refused_with_advice(sear, perf, flags, message):
    arguments = ["script", "-i", started()[0].write(), *flags.split()]
    assert perf.run(*arguments).returncode
    assert message in sear.fails(*arguments)


def test_a_recording_without_samples_says_so(sear):
    assert "no samples" in sear.run("script", "-i", started()[0].write()).stderr
