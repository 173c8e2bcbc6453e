"""Recordings of Arm's Statistical Profiling Extension, laid out after the architecture's description of its packets."""

import struct

from perfdata import SOFTWARE, Recording

PMU, KIND = 8, 4
NEOVERSE_N1, OTHER_PROCESSOR = "0x00000000413fd0c1", "0x00000000480fd010"
LOAD, STORE, BRANCH, OTHER = (1, 0), (1, 1), (2, 1), (0, 0)
RETIRED, L1D_ACCESS, L1D_REFILL, TLB_ACCESS, TLB_WALK = (1 << bit for bit in range(1, 6))
MISPREDICTED, LLC_ACCESS, LLC_MISS, REMOTE = (1 << bit for bit in range(7, 11))
END = b"\x01"

# The counter ticks every 40 ns, and was 0 at one second.
TICK, ZERO = 40, 10**9


def address(index, value):
    return struct.pack("<BQ", 0xb0 | index, value)


def code_address(index, value):
    level = 1 if value >> 63 else 0
    return address(index, value % 2**56 | 1 << 63 | level << 61)


def counter(index, value):
    return struct.pack("<BH", 0x98 | index, value)


def operation(ip, kind=LOAD, events=RETIRED, latency=7, data=None, physical=None, source=None, target=None, tid=None,
              ticks=None):
    """One record."""
    packets = [code_address(0, ip), bytes([0x48 | kind[0], kind[1]]), struct.pack("<BH", 0x52, events),
               counter(1, latency // 2), counter(0, latency)]
    if tid is not None:
        packets.insert(1, struct.pack("<BI", 0x64, tid))
    if data is not None:
        packets += [address(2, data), counter(2, 1)]
    if physical is not None:
        packets.append(address(3, physical | 1 << 63))
    if source is not None:
        packets.append(struct.pack("<BH", 0x53, source))
    if target is not None:
        packets.append(code_address(1, target))
    return b"".join(packets) + (END if ticks is None else struct.pack("<BQ", 0x71, ticks))


class SpeRecording(Recording):
    def __init__(self, processor=NEOVERSE_N1, fields="ip tid time cpu identifier", kind=KIND):
        super().__init__()
        self.traced = self.event("arm_spe_0//", fields, type=PMU, config=1)
        self.event("dummy:u", fields, type=SOFTWARE, config=9, exclude_kernel=1, mmap=1, comm=1, task=1, mmap2=1)
        self.feature("arch", "aarch64")
        self.feature("cpuid", processor)
        self.feature("nrcpus", 4, 4)
        self.record("time_conv", self.words(10, TICK << 10, ZERO, 0, 0, 1))
        self.record("auxtrace_info", self.pack("II", kind, 0) + self.words(PMU, 1))
        self.offsets = {}

    def piece(self, data, cpu=0, tid=-1):
        data += bytes(-len(data) % 8)
        number = max(cpu, 0)
        offset = self.offsets.get(number, 0)
        self.offsets[number] = offset + len(data)
        self.record("auxtrace", self.words(len(data), offset, 0) + self.pack("Iiii", number, tid, cpu, 0), payload=data)

    def switch(self, cpu, ticks, leaving, coming):
        """Each thread is a pair of pid and tid."""
        trailer = dict(cpu=cpu, time=ZERO + ticks * TICK)
        self.record("switch_cpu_wide", self.pack("ii", *coming), 1 << 13, pid=leaving[0], tid=leaving[1], **trailer)
        self.record("switch_cpu_wide", self.pack("ii", *leaving), pid=coming[0], tid=coming[1], **trailer)
