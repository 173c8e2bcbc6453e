"""Makes Intel PT recordings without the hardware: single-steps a program, and encodes its path with libipt.

    run = single_step(folder)
    trace = Trace(mtc=True)
    trace.follow(run.paths[run.pid])
    recording = TracedRecording(run, trace)
    recording.buffer(trace.data, tid=run.pid)

As a program, `intel_pt.py INSTRUCTIONS FILE` makes a long recording for the benchmark.
The packets follow chapter 33 of volume 3 of Intel's Software Developer's Manual.
"""

import ctypes
import functools
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from perfdata import Recording, numbered, text

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
LIBRARY = "libipt.so.2"
PACKETS = numbered("""pad psb psbend fup tip pge pgd tnt8 tnt64 mode pip vmcs cbr tsc tma mtc cyc stop ovf mnt exstop
    mwait pwre pwrx ptw""", 2)
PREFIXES = bytes([0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3, *range(0x40, 0x50)])
PMU_TYPE = 8
CYC_BIT, MTC_BIT, TSC_BIT, NORETCOMP_BIT, BRANCH_BIT, MTC_PERIOD_BITS = 0x2, 0x200, 0x400, 0x800, 0x2000, 0x3c000
MTC_PERIOD, TICKS_PER_CRYSTAL, NOMINAL_RATIO, CORE_RATIO = 3, 50, 20, 29
START = 1 << 36
SWITCH_OUT = 1 << 13


def nanoseconds(ticks):
    """The time stamp counter of the made-up processor runs at 2 GHz."""
    return ticks // 2


@dataclass
class Step:
    """An executed instruction. `after` is the address behind a call or a conditional jump."""
    ip: int
    to: int
    kind: str
    after: int = 0

    def branches(self):
        return self.kind != "plain" and (self.kind != "conditional" or self.to != self.after)


@dataclass
class Run:
    pid: int
    maps: list
    paths: dict


def classify(ip, code, to, stack_top):
    opcode = code.lstrip(PREFIXES)
    start = ip + len(code) - len(opcode)
    if 0x70 <= opcode[0] <= 0x7f or 0xe0 <= opcode[0] <= 0xe3:
        return Step(ip, to, "conditional", start + 2)
    if opcode[0] == 0x0f and opcode[1] >> 4 == 8:
        return Step(ip, to, "conditional", start + 6)
    if opcode[0] == 0xff:
        return Step(ip, to, {2: "indirect call", 4: "indirect jump"}.get(opcode[1] >> 3 & 7, "plain"), stack_top)
    if opcode[:2] == b"\x0f\x05":
        return Step(ip, to, "syscall")
    kinds = {0xe8: "call", 0xe9: "jump", 0xeb: "jump", 0xc2: "return", 0xc3: "return"}
    return Step(ip, to, kinds.get(opcode[0], "plain"), stack_top)


def single_step(folder):
    """Builds and runs pt_subject.c. Raises CalledProcessError where ptrace is not allowed."""
    stepper, subject = Path(folder).resolve() / "stepper", Path(folder).resolve() / "subject"
    subprocess.run(["gcc", "-o", stepper, PROGRAMS / "pt_stepper.c"], check=True)
    subprocess.run(["gcc", "-O1", "-g", "-pthread", "-o", subject, PROGRAMS / "pt_subject.c"], check=True)
    maps, lines = subprocess.check_output([stepper, subject], text=True).split("\n\n")
    stops = {}
    for tid, ip, code, top in map(str.split, lines.splitlines()):
        thread = stops.setdefault(int(tid), [])
        # A repeated string instruction stops once for each round, and `clone` twice behind itself.
        if not thread or thread[-1][0] != int(ip, 16):
            thread.append((int(ip, 16), bytes.fromhex(code), int(top, 16)))
    paths = {tid: [classify(ip, code, to, top) for (ip, code, _), (to, _, top) in zip(seen, [*seen[1:], (0, 0, 0)])]
             for tid, seen in stops.items()}
    code = [(*(int(end, 16) for end in row[0].split("-")), int(row[2], 16), row[5])
            for row in map(str.split, maps.splitlines()) if "x" in row[1] and row[-1].startswith("/")]
    return Run(next(iter(stops)), code, paths)


@functools.cache
def packet(kind, shape="", *values):
    """The bytes that libipt's encoder gives for a `struct pt_packet` with that payload."""
    library, out = ctypes.CDLL(LIBRARY), ctypes.create_string_buffer(32)
    library.pt_alloc_encoder.restype = ctypes.c_void_p
    config = struct.pack("QQQ", 24, ctypes.addressof(out), ctypes.addressof(out) + len(out))
    encoder = ctypes.c_void_p(library.pt_alloc_encoder(config.ljust(512, b"\0")))
    size = library.pt_enc_next(encoder, struct.pack("<I4x" + shape, PACKETS[kind], *values).ljust(64, b"\0"))
    library.pt_free_encoder(encoder)
    assert size > 0, f"libipt cannot encode {kind} {values}"
    return out.raw[:size]


class Trace:
    """What a processor would write while it traces user code. An instruction takes `pace` ticks."""

    def __init__(self, tsc=True, mtc=False, cyc=False, compress_returns=True, psb_bytes=256, pace=3, now=START):
        self.tsc, self.mtc, self.cyc, self.compress_returns = tsc, mtc, cyc, compress_returns
        self.psb_bytes, self.pace, self.now = psb_bytes, pace, now
        self.data, self.psbs, self.stamps = bytearray(), [], []
        self.bits, self.calls, self.last_ip = [], [], 0
        self.cycles = self.core_cycles()
        self.extra_config = 0

    def config(self):
        return (1 | BRANCH_BIT | TSC_BIT * self.tsc | (MTC_BIT | MTC_PERIOD << 14) * self.mtc | CYC_BIT * self.cyc
                | NORETCOMP_BIT * (not self.compress_returns) | self.extra_config)

    def core_cycles(self):
        return self.now * CORE_RATIO // NOMINAL_RATIO

    def put(self, kind, shape="", *values):
        self.flush()
        if self.cyc and kind in ("tnt8", "tip", "pge", "pgd", "mtc", "tsc", "ovf", "ptw", "exstop"):
            self.data += packet("cyc", "Q", self.core_cycles() - self.cycles)
            self.cycles = self.core_cycles()
        self.data += packet(kind, shape, *values)

    def flush(self):
        bits, self.bits = self.bits, []
        if bits:
            self.put("tnt8", "B7xQ", len(bits), int("".join("01"[bit] for bit in bits), 2))

    def bit(self, taken):
        self.bits.append(taken)
        if len(self.bits) == 6:
            self.flush()

    def address(self, kind, ip):
        """Zero stands for an address that is left out."""
        differing = ip ^ self.last_ip
        compression, bits = (0, 0) if not ip else (1, 16) if differing < 1 << 16 else \
            (2, 32) if differing < 1 << 32 else (3, 48)
        self.put(kind, "I4xQ", compression, ip % (1 << bits))
        self.last_ip = ip or self.last_ip

    def stamp(self):
        if self.tsc:
            self.put("tsc", "Q", self.now)
            self.stamps.append(len(self.data) - 7)
        if self.mtc:
            self.put("tma", "HH", self.now // TICKS_PER_CRYSTAL & 0xffff, self.now % TICKS_PER_CRYSTAL)
        self.put("cbr", "B", CORE_RATIO)

    def wait(self, ticks):
        period, end = TICKS_PER_CRYSTAL << MTC_PERIOD, self.now + ticks
        while self.mtc and self.psbs and self.now // period < end // period:
            self.now += period - self.now % period
            self.put("mtc", "B", self.now // period & 0xff)
        self.now = end

    def synchronise(self, ip=0):
        """A PSB+, which names the next instruction if the flow is being traced."""
        self.flush()
        self.psbs.append(len(self.data))
        self.put("psb")
        self.calls, self.last_ip = [], 0
        self.stamp()
        self.put("mode", "II", 0, 1)
        if ip:
            self.address("fup", ip)
        self.put("psbend")

    def enter(self, ip):
        if not self.psbs:
            self.synchronise()
        self.address("pge", ip)

    def interrupt(self, ip):
        self.address("fup", ip)
        self.address("pgd", 0)

    def overflow(self, ip):
        """The packets so far are all that got out, and tracing resumes at that instruction."""
        self.put("ovf")
        self.calls, self.last_ip = [], 0
        self.wait(900)
        self.address("fup", ip)

    def execute(self, step):
        self.wait(self.pace)
        if step.kind.endswith("call") and step.kind != "syscall":
            self.calls = [*self.calls[-63:], step.after]
        if step.kind == "conditional":
            self.bit(step.branches())
        elif step.kind == "return" and self.calls and self.calls.pop() == step.to and self.compress_returns:
            self.bit(True)
        elif step.kind == "syscall":
            self.address("pgd", 0)
            self.wait(700)
            if step.to:
                self.enter(step.to)
        elif step.kind in ("return", "indirect call", "indirect jump"):
            self.address("tip", step.to)

    def go_on(self, steps):
        for step in steps:
            if len(self.data) - self.psbs[-1] >= self.psb_bytes:
                self.synchronise(step.ip)
            self.execute(step)

    def follow(self, steps):
        """From the kernel through these instructions and back."""
        self.calls = []
        self.enter(steps[0].ip)
        self.go_on(steps)
        if steps[-1].to:
            self.interrupt(steps[-1].to)
        return self


class TracedRecording(Recording):
    """The events and the sideband of `perf record -e intel_pt//u`, for traces with the settings of this one."""

    def __init__(self, run, trace, per_cpu=False, snapshot=False, address_filter=""):
        super().__init__()
        fields = "ip tid identifier" + " time" * trace.tsc + " cpu" * per_cpu
        self.run, self.offsets = run, {}
        self.event("intel_pt//u", fields, type=PMU_TYPE, config=trace.config(), exclude_kernel=1, exclude_hv=1)
        self.event("dummy:u", fields, type=1, config=9, exclude_kernel=1, exclude_hv=1, mmap=1, mmap2=1, comm=1,
                   task=1, context_switch=int(per_cpu))
        self.feature("arch", "x86_64")
        self.feature("nrcpus", 4, 4)
        self.feature("pmu_mappings", [(PMU_TYPE, "intel_pt")])
        self.feature("auxtrace", self.words(0))
        self.record("time_conv", self.words(1, 1, 0))
        self.record("auxtrace_info", self.pack("II", 1, 0) + self.words(
            PMU_TYPE, 1, 1, 0, 1, TSC_BIT, NORETCOMP_BIT, 3 * per_cpu, snapshot, per_cpu, MTC_BIT, MTC_PERIOD_BITS,
            TICKS_PER_CRYSTAL, 1, CYC_BIT, NOMINAL_RATIO, len(address_filter))
            + (text(address_filter) if address_filter else b""))
        for tid in run.paths:
            self.comm(run.pid, "subject" if tid == run.pid else "worker", tid)
        for start, end, offset, path in run.maps:
            self.mmap(run.pid, start, end - start, path, offset, kind="mmap")

    def buffer(self, data, tid=-1, cpu=-1, index=0, offset=None, reference=START):
        """A piece of trace, which by default goes on where the last one of that index ended."""
        offset = self.offsets.get(index, 0) if offset is None else offset
        self.offsets[index] = offset + len(data)
        data = bytes(data) + bytes(-len(data) % 8)
        self.record("auxtrace", self.pack("QQQIiiI", len(data), offset, reference, index, tid, cpu, 0), payload=data)

    def switch(self, cpu, ticks, before, after):
        """Zero is the idle task."""
        def pid(tid):
            return tid and self.run.pid

        for misc, this, other in (SWITCH_OUT, before, after), (0, after, before):
            self.record("switch_cpu_wide", self.pack("ii", pid(other), other), misc, event=self.events[1],
                        pid=pid(this), tid=this, cpu=cpu, time=nanoseconds(ticks))

    def finish(self, path, pipe=False):
        """perf decodes a trace without time stamps when its thread exits."""
        for tid in reversed(self.run.paths):
            self.record("exit", self.pack("iiiiQ", self.run.pid, 1, tid, 1, START), pid=self.run.pid, tid=tid,
                        time=START)
        return self.write(path, pipe)


def per_thread(run, **settings):
    traces = {tid: Trace(**settings).follow(path) for tid, path in run.paths.items()}
    recording = TracedRecording(run, traces[run.pid])
    for index, (tid, trace) in enumerate(traces.items()):
        recording.buffer(trace.data, tid=tid, index=index)
    return recording


def per_cpu(run, slice_steps=700, **settings):
    """The threads take turns, and move between two processors."""
    traces = [Trace(**settings), Trace(**settings)]
    recording = TracedRecording(run, traces[0], per_cpu=True)
    slices = sorted((start, tid) for tid, path in run.paths.items() for start in range(0, len(path), slice_steps))
    for turn, (start, tid) in enumerate(slices):
        cpu = turn // 3 % 2
        trace = traces[cpu]
        trace.wait(max(other.now for other in traces) - trace.now + 2000)
        recording.switch(cpu, trace.now, 0, tid)
        trace.wait(2000)
        trace.synchronise()
        trace.follow(run.paths[tid][start:start + slice_steps])
        trace.wait(2000)
        recording.switch(cpu, trace.now, tid, 0)
    for cpu, trace in enumerate(traces):
        recording.buffer(trace.data, cpu=cpu, index=cpu)
    return recording


def longest_call(path):
    """The instructions from a call to its return, with no system call among them."""
    opened, spans = [], []
    for place, step in enumerate(path):
        if step.kind == "syscall":
            opened = []
        elif step.kind.endswith("call"):
            opened.append(place)
        elif step.kind == "return" and opened:
            spans.append(path[opened.pop():place + 1])
    return max(spans, key=len)


def repeated(run, instructions):
    """One buffer, in which the longest call is made again and again until about so many instructions have run."""
    steps, trace = longest_call(run.paths[run.pid]), Trace(mtc=True, psb_bytes=2048, pace=1)
    laps = 100_000 // len(steps)
    for _ in range(laps):
        trace.follow(steps)
    # After a whole turn of the MTC packets' counter, only the TSC packets differ.
    turn = TICKS_PER_CRYSTAL << MTC_PERIOD + 8
    trace.wait(START + turn - trace.now)
    recording = TracedRecording(run, trace)
    for _ in range(instructions // (laps * len(steps))):
        recording.buffer(trace.data, tid=run.pid)
        for at in trace.stamps:
            trace.data[at:at + 7] = (int.from_bytes(trace.data[at:at + 7], "little") + turn).to_bytes(7, "little")
    return recording


def of_main_thread(run, trace, *pieces, snapshot=False):
    """By default the whole trace is one piece."""
    recording = TracedRecording(run, trace, snapshot=snapshot)
    for piece in pieces or [trace.data]:
        recording.buffer(piece, tid=run.pid)
    return recording


if __name__ == "__main__":
    repeated(single_step(Path(sys.argv[2]).parent), int(sys.argv[1])).finish(sys.argv[2])
