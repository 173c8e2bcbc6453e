"""Small recordings that between them hold every kind of record, field and feature. Each is a `Recording`."""

import ctypes.util
import platform
import struct
from dataclasses import replace

import arm_spe
import intel_pt
import pt_scenes
from marks import MarkedRecording
from perfdata import CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_USER_DEFERRED, KERNEL, RAW, SOFTWARE, U64, Recording, text
from tracing import add_tracepoint, format_text, payload, store_formats

PID, START, KERNEL_TEXT, STACK = 7, 0x400000, 0xffffffff81000000, 0x7ff000
PROGRAM, JITDUMP, JIT_START = "/program", f"/jit-{PID}.dump", 0x7f0000
CODE = range(0x310, 0x400, 0xf)  # offsets in PROGRAM, most of which are in its functions
COMMON = "identifier ip tid time cpu period"
X86_64_REGISTERS = 0xff0fff
PT_STEPS = 900


def started(fields, order="<", **attr):
    recording = Recording(order)
    event = recording.event("cycles", f"{COMMON} {fields}", **attr)
    recording.feature("arch", "x86_64")
    recording.comm(PID, "subject")
    recording.mmap(PID, START, 0x2000, PROGRAM)
    return recording, event


def add_samples(recording, event, count=4, values=lambda number: {}):
    for number in range(count):
        recording.sample(event, **{"pid": PID, "cpu": number % 2, "time": 100 + number, "period": 5 + number,
                                   "ip": START + CODE[number % len(CODE)], **values(number)})
    recording.record("finished_round")
    return recording


def chain(number):
    return dict(callchain=[CONTEXT_KERNEL, KERNEL_TEXT + number, CONTEXT_USER, JIT_START + 0x40 * number,
                           *(START + offset for offset in CODE[number:number + 3])])


def chains(order="<"):
    recording, event = started("callchain", order, use_clockid=1, clockid=1)
    recording.mmap(-1, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]_text", KERNEL_TEXT, KERNEL, "mmap")
    recording.mmap(-1, KERNEL_TEXT + 0x1000, 0x1000, "/lib/modules/6/ext4.ko", 0, KERNEL, "mmap")
    recording.mmap(PID, JIT_START, 0x1000, "//anon")
    recording.mmap(PID, 0x9000, 0x1000, JITDUMP)
    recording.mmap(PID, 0xa000, 0x1000, "[vdso]", build_id=bytes(range(20)))
    return add_samples(recording, event, values=chain)


def compressed(kind):
    recording = chains()
    recording.compress(300, kind)
    return recording


def stack_copies(offsets=CODE[:4]):
    def copy(number):
        stack = [START + CODE[number % 4 + place] if place % 2 else STACK + 8 * place + 16 for place in range(12)]
        ip = START + offsets[number]
        return dict(ip=ip, regs_user=[STACK] * 8 + [ip] + [0] * 11, stack_user=recording.words(*stack))

    recording, event = started("callchain regs_user stack_user", sample_regs_user=X86_64_REGISTERS,
                               sample_stack_user=96, exclude_callchain_user=1)
    return add_samples(recording, event, len(offsets), copy)


def every_field(order="<"):
    recording, event = started(
        "addr callchain raw branch_stack regs_user regs_intr weight_struct data_src transaction phys_addr cgroup "
        "data_page_size code_page_size aux", order, type=RAW, sample_regs_user=3, sample_regs_intr=5,
        branch_sample_type="any hw_index counters")
    return add_samples(recording, event, 3, lambda number: dict(
        addr=START + 0x1000, raw=b"raw", regs_user=[1, 2], regs_intr=[3, 4], weight_struct=(9, 8, 7), cgroup=1,
        data_src=0x268100142, data_page_size=4096, aux=b"aux", **chain(number),
        branch_stack=[(START + CODE[number], START + CODE[5], dict(mispred=1, cycles=3, type=4))] * 2))


def branch_call_stacks():
    recording, event = started("callchain branch_stack", branch_sample_type="user call_stack")
    return add_samples(recording, event, values=lambda number: dict(
        branch_stack=[(START + CODE[number], START + CODE[5], {})], **chain(number)))


def group():
    reading = dict(read_format="id group lost time_enabled")
    recording, event = started("read", **reading)
    recording.event("faults", f"{COMMON} read", type=SOFTWARE, config=2, **reading)
    recording.feature("group_desc", [("pair", 0, 2)])
    return add_samples(recording, event, values=lambda number: dict(read=[(9 * number, 100, 0), (number, 200, 1)]))


def sideband(order="<"):
    recording, event = started("cgroup", order)
    pack, words = recording.pack, recording.words
    recording.task("fork", 8, 8, PID, time=50)
    recording.comm(8, "child", misc=1 << 13, time=60)
    for time, (kind, body) in enumerate(dict(
            lost=words(100, 3), lost_samples=words(2), throttle=words(1, 100, 100), read=pack("iiQ", PID, PID, 1),
            aux=words(0, 8, 1), itrace_start=pack("ii", PID, PID), switch=b"", switch_cpu_wide=pack("ii", 8, 8),
            namespaces=pack("iiQ", PID, PID, 7) + words(*range(14)), cgroup=words(1) + text("/group"),
            ksymbol=pack("QIHH", KERNEL_TEXT, 16, 1, 0) + text("bpf_prog_1"), bpf_event=pack("HHIQ", 1, 0, 5, 0),
            text_poke=pack("QHH", KERNEL_TEXT, 2, 2) + b"\x90\x90\xeb\x00", callchain_deferred=words(9, 1, START),
            id_index=words(1, 100, 0, 0, PID), thread_map=words(1, PID) + text("subject", 16),
            cpu_map=pack("4H", 0, 2, 0, 1), stat_config=words(1, 0, 1), stat=words(100, 0, 1, 2, 3),
            stat_round=words(0, 9), event_update=words(0, 100) + text("unit"), time_conv=words(1, 1, 0),
            finished_init=b"").items(), 70):
        recording.record(kind, body, pid=PID, time=time)
    add_samples(recording, event, values=lambda number: dict(pid=PID + number % 2, cgroup=1))
    recording.task("exit", 8, 8, PID, time=200)
    return recording


def features(order="<"):
    recording, event = started("", order)
    recording.build_id(PROGRAM, bytes(range(20)))
    for name, values in dict(
            osrelease=["6.1"], version=["6.12"], nrcpus=[2, 2], cpudesc=["cpu"], cpuid=["GenuineIntel,6,85,4"],
            total_mem=[U64(1024)], cmdline=[["perf", "record"]], pmu_mappings=[[(4, "cpu")]],
            cpu_topology=[["0-1"], ["0", "1"], 0, 0, 1, 0, ["0-1"], 0, 0],
            numa_topology=[[(0, U64(9), U64(8), "0-1")]], cache=[1, [(1, 64, 64, 8, "Data", "32K", "0")]],
            sample_time=[U64(100), U64(103)], mem_topology=[U64(1), U64(4096), U64(1), U64(0), U64(9), U64(9), U64(5)],
            clockid=[U64(1)], cpu_pmu_caps=[[("branches", "32")]], clock_data=[1, 1, U64(10**18), U64(90)],
            hybrid_topology=[[("cpu_core", "0")]], pmu_caps=[[([("max_precise", "3")], "cpu_core")]]).items():
        recording.feature(name, *values)
    return add_samples(recording, event)


def deferred_chains():
    recording, event = started("callchain", defer_callchain=1)
    add_samples(recording, event, 2, lambda _: dict(callchain=[CONTEXT_KERNEL, KERNEL_TEXT, CONTEXT_USER_DEFERRED, 9]))
    recording.record("callchain_deferred", recording.words(9, 2, START + CODE[3], START + CODE[6]), pid=PID, time=110)
    return recording


def bpf_program():
    """A `struct bpf_prog_info` whose pointers are offsets into the arrays behind it."""
    recording, event = started("")
    arrays = struct.pack("<8sQ8I2Q", b"\xc3" * 8, KERNEL_TEXT, 8, 0, 0, 1, 0, 1, 1, 3 << 10, KERNEL_TEXT, 0)
    info = struct.pack("<2I8xI4xQ32x16s24x2I2Q2IQ2I2Q4IQ", 1, 5, 8, 0, b"run", 1, 1, 8, 16, 1, 8, 24, 1, 1, 32, 48,
                       1, 16, 8, 1, 56)
    types = struct.pack("<HBB8I5s", 0xeb9f, 1, 0, 24, 0, 12, 12, 5, 1, 12 << 24, 0, b"\0run")
    recording.feature("bpf_prog_info", [(len(info), len(arrays), U64(0x1f9), info, arrays)])
    recording.feature("bpf_btf", [(1, len(types), types)])
    recording.record("ksymbol", recording.pack("QIHH", KERNEL_TEXT, 8, 1, 0) + text(f"bpf_prog_{0:016}_run"))
    return add_samples(recording, event, 2, lambda number: dict(misc=KERNEL, ip=KERNEL_TEXT + number))


def tracepoints():
    recording = Recording()
    fields = [("char comm[8]", 8, 8, 0), ("long state", 16, 8, 1), ("__data_loc char[] name", 24, 4, 0)]
    shown = ('"comm=%s state=%s %s %#lx %pS", REC->comm, __print_flags(REC->state & 3, "|", {1, "S"}, {2, "D"}), '
             '__get_str(name), REC->state > 1 ? REC->state / 2 : 0, (void *)REC->state')
    store_formats(recording, {"sched": [format_text("turn", 5, fields, shown)]}, '0x10 : "text"\n')
    return add_samples(recording, add_tracepoint(recording, "sched:turn", 5), values=lambda number: dict(
        raw=payload(recording, 5, struct.pack("<8sqHH4s", b"subject", number, 28, 4, b"abc"))))


def marks():
    recording = MarkedRecording((PROGRAM, {"count": CODE[4], "with_room": CODE[9]}), "cpu-clock")
    recording.add(["[truncated]", "count", ("work", "/a.py", 1, 2), "with_room"], 3)
    recording.add(["[sear:unwound]", "count", "[python frames unknown]", "[blocked]"], 4)
    return recording


def ordinary():
    return [chains(), chains(">"), compressed("compressed"), compressed("compressed2"), stack_copies(), every_field(),
            every_field(">"), branch_call_stacks(), group(), sideband(), sideband(">"), features(), features(">"),
            deferred_chains(), bpf_program(), tracepoints(), marks()]


def spe():
    recordings = []
    for processor, ticks in (arm_spe.NEOVERSE_N1, 10), (arm_spe.OTHER_PROCESSOR, None):
        recording = arm_spe.SpeRecording(processor)
        recording.comm(PID, "subject")
        recording.mmap(PID, START, 0x2000, PROGRAM)
        recording.switch(0, 1, (0, 0), (PID, PID))
        for cpu in range(2):
            recording.piece(b"".join(
                arm_spe.operation(START + CODE[4], kind, 0x7ff, ticks=ticks, **more) for kind, more in [
                    (arm_spe.LOAD, dict(data=STACK, physical=0x1000, source=8)), (arm_spe.STORE, dict(tid=PID)),
                    (arm_spe.BRANCH, dict(target=START))]), cpu)
        recordings.append(recording)
    return recordings


def can_make_pt():
    return platform.machine() == "x86_64" and ctypes.util.find_library("ipt")


def pt(run):
    """Of the start of a single-stepped run."""
    short = replace(run, paths={tid: path[:PT_STEPS] for tid, path in run.paths.items()})
    return [intel_pt.per_thread(short, mtc=True, cyc=True), intel_pt.per_thread(short, tsc=False),
            intel_pt.per_cpu(short, 300, mtc=True), pt_scenes.transactions(short), pt_scenes.power_and_ptwrite(short),
            pt_scenes.cut_anywhere(short), pt_scenes.overlapping_snapshots(run)]
