"""Builds recordings that no hardware at hand can make, after perf_event_open(2) and the perf.data format document.

    recording = Recording()
    loads = recording.event("loads", "ip tid time period weight_struct", type=RAW, config=0x1cd, precise_ip=2)
    recording.comm(7, "worker")
    recording.mmap(7, 0x1000, 0x1000, "/bin/worker")
    recording.sample(loads, pid=7, ip=0x1234, time=1000, period=3, weight_struct=(40, 9, 0))
    recording.feature("hostname", "box")
    recording.write("perf.data")
"""

import struct
from dataclasses import dataclass
from pathlib import Path

HARDWARE, SOFTWARE, TRACEPOINT, HW_CACHE, RAW, BREAKPOINT = range(6)
KERNEL, USER, HYPERVISOR, GUEST_KERNEL, GUEST_USER = range(1, 6)
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_USER_DEFERRED = (2**64 - n for n in (128, 512, 640))


def numbered(names, first=0):
    return {name: number for number, name in enumerate(names.split(), first)}


SAMPLE_BITS = numbered("""ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user stack_user
    weight data_src identifier transaction regs_intr phys_addr aux cgroup data_page_size code_page_size
    weight_struct""")
SAMPLE_ORDER = """identifier ip tid time addr id stream_id cpu period read callchain raw branch_stack regs_user
    stack_user weight weight_struct data_src transaction regs_intr phys_addr cgroup data_page_size code_page_size
    aux""".split()
TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
READ_BITS = numbered("time_enabled time_running id group lost")
BRANCH_BITS = numbered("""user kernel hv any any_call any_return ind_call abort_tx in_tx no_tx cond call_stack ind_jump
    call no_flags no_cycles type_save hw_index priv_save counters""")
BRANCH_FLAGS = dict(mispred=1, predicted=1, in_tx=1, abort=1, cycles=16, type=4, spec=2, new_type=4, priv=3)

ATTR_FIELDS = dict(zip("""type size config sample_period sample_type read_format flags wakeup_events bp_type config1
    config2 branch_sample_type sample_regs_user sample_stack_user clockid sample_regs_intr aux_watermark
    sample_max_stack reserved_2 aux_sample_size aux_action sig_data config3""".split(), "IIQQQQQIIQQQQIiQIHHIIQQ"))
ATTR_FLAGS = {name: 2 if name == "precise_ip" else 1 for name in """disabled inherit pinned exclusive exclude_user
    exclude_kernel exclude_hv exclude_idle mmap comm freq inherit_stat enable_on_exec task watermark precise_ip
    mmap_data sample_id_all exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec
    use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup text_poke build_id
    inherit_thread remove_on_exec sigtrap defer_callchain defer_output""".split()}

RECORD_TYPES = numbered("""mmap lost comm exit throttle unthrottle fork read sample mmap2 aux itrace_start lost_samples
    switch switch_cpu_wide namespaces ksymbol bpf_event cgroup text_poke aux_output_hw_id callchain_deferred""", 1)
RECORD_TYPES |= numbered("""attr event_type tracing_data build_id finished_round id_index auxtrace_info auxtrace
    auxtrace_error thread_map cpu_map stat_config stat stat_round event_update time_conv feature compressed
    finished_init compressed2""", 64)

FEATURES = numbered("""tracing_data build_id hostname osrelease version arch nrcpus cpudesc cpuid total_mem cmdline
    event_desc cpu_topology numa_topology branch_stack pmu_mappings group_desc auxtrace stat cache sample_time
    mem_topology clockid dir_format bpf_prog_info bpf_btf compressed cpu_pmu_caps clock_data hybrid_topology
    pmu_caps""", 1)


class U64(int):
    """A number that takes eight bytes in a feature, where a plain one takes four."""


@dataclass
class Event:
    name: str
    ids: list
    attr: dict

    def has(self, field):
        return self.attr["sample_type"] >> SAMPLE_BITS[field] & 1


def mask(names, bits):
    """The number for blank-separated names of bits. A number stays as it is."""
    return names if isinstance(names, int) else sum(1 << bits[name] for name in set(names.split()))


def padded(data, alignment=8):
    return data + bytes(-len(data) % alignment)


def text(value, alignment=8):
    return padded((value.encode() if isinstance(value, str) else value) + b"\0", alignment)


def zstd_stream(data):
    """One open frame of stored blocks (RFC 8878), as a recorder never ends its frame."""
    blocks = [data[start:start + 0x10000] for start in range(0, len(data), 0x10000)]
    return b"\x28\xb5\x2f\xfd\x00\x50" + b"".join((len(block) << 3).to_bytes(3, "little") + block for block in blocks)


class Recording:
    """`records` is a list of bytes, and `features` maps a bit to bytes. A test may change either."""

    def __init__(self, order="<", attr_size=128, long_size=8):
        self.order, self.attr_size, self.long_size = order, attr_size, long_size
        self.events, self.records, self.features = [], [], {}

    def pack(self, shape, *values):
        return struct.pack(self.order + shape, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *(value % 2**64 for value in values))

    def bit_fields(self, widths, values):
        """A big-endian compiler fills a word from its top."""
        assert set(values) <= set(widths), f"unknown fields: {set(values) - set(widths)}"
        word = used = 0
        for name, width in widths.items():
            word |= values.get(name, 0) << (used if self.order == "<" else 64 - used - width)
            used += width
        return word

    def event(self, name, sample_type="ip tid time period", ids=None, **attr):
        """Takes the names of ATTR_FIELDS and ATTR_FLAGS. Several events need `id` or `identifier` in their samples."""
        attr = {"sample_period": 1, "sample_id_all": 1, "size": self.attr_size, **attr}
        attr["sample_type"] = mask(sample_type, SAMPLE_BITS)
        attr["read_format"] = mask(attr.get("read_format", 0), READ_BITS)
        attr["branch_sample_type"] = mask(attr.get("branch_sample_type", 0), BRANCH_BITS)
        self.events.append(Event(name, [100 * (len(self.events) + 1)] if ids is None else ids, attr))
        return self.events[-1]

    def attr(self, event):
        """What lies past the known fields is the event's `newer` bytes, or zero."""
        flags = {name: value for name, value in event.attr.items() if name not in ATTR_FIELDS and name != "newer"}
        values = {"flags": self.bit_fields(ATTR_FLAGS, flags), **event.attr}
        known = self.pack("".join(ATTR_FIELDS.values()), *(values.get(name, 0) for name in ATTR_FIELDS))
        return (known + values.get("newer", b"")).ljust(self.attr_size, b"\0")[:self.attr_size]

    def _read(self, event, values):
        """`read` is a list of (value, id, lost), of one item unless the format has `group`."""
        def has(name):
            return event.attr["read_format"] >> READ_BITS[name] & 1

        times = [values.get(name, 0) for name in ("time_enabled", "time_running") if has(name)]
        counters = [[value] + [number] * has("id") + [lost] * has("lost") for value, number, lost in values["read"]]
        if has("group"):
            return self.words(len(counters), *times, *sum(counters, []))
        return self.words(counters[0][0], *times, *counters[0][1:])

    def _branch_stack(self, event, values):
        """`branch_stack` is a list of (from, to, a dict of BRANCH_FLAGS)."""
        kind, branches = event.attr["branch_sample_type"], values.get("branch_stack", [])
        words = [len(branches)] + [values.get("hw_index", 0)] * (kind >> BRANCH_BITS["hw_index"] & 1)
        for source, target, flags in branches:
            words += [source, target, self.bit_fields(BRANCH_FLAGS, flags)]
        if kind >> BRANCH_BITS["counters"] & 1:
            words += values.get("branch_counters", [0] * len(branches))
        return self.words(*words)

    def _field(self, event, name, values):
        value = values.get(name)
        match name:
            case "tid":
                return self.pack("ii", values.get("pid", 0), values.get("tid", values.get("pid", 0)))
            case "id" | "identifier" | "stream_id":
                return self.words(values.get(name, values.get("id", event.ids[0] if event.ids else 0)))
            case "cpu":
                return self.pack("iI", value or 0, 0)
            case "period":
                return self.words(values.get(name, 1))
            case "read":
                return self._read(event, values)
            case "callchain":
                return self.words(len(value or []), *value or [])
            case "raw":
                data = padded(bytes(4) + (value or b""))[4:]
                return self.pack("I", len(data)) + data
            case "branch_stack":
                return self._branch_stack(event, values)
            case "regs_user" | "regs_intr":
                return self.words(values.get("abi", 2), *value) if value else self.words(0)
            case "stack_user" if value:
                return self.words(len(padded(value))) + padded(value) + self.words(values.get("filled", len(value)))
            case "weight_struct" if value:
                return self.words(value[0] | value[1] << 32 | value[2] << 48)
            case "aux" if value:
                return self.words(len(padded(value))) + padded(value)
        return self.words(value or 0)

    def _fields(self, event, order, values):
        return b"".join(self._field(event, name, values) for name in order if event.has(name))

    def _framed(self, kind, body, misc=0):
        return self.pack("IHH", RECORD_TYPES.get(kind, kind), misc, 8 + len(body)) + body

    def record(self, kind, body=b"", misc=0, payload=b"", event=None, **trailer):
        """Any record, by name or number. One of the kernel's gets its trailer: pid, tid, time, id and cpu."""
        event = event or self.events[0]
        if RECORD_TYPES.get(kind, kind) < RECORD_TYPES["attr"] and event.attr["sample_id_all"]:
            body += self._fields(event, TRAILER_ORDER, trailer)
        self.records.append(self._framed(kind, body, misc) + payload)

    def sample(self, event, misc=USER, **values):
        """Takes the names of SAMPLE_BITS and `pid`. Chains and registers are lists; raw, stack and aux data bytes."""
        self.records.append(self._framed("sample", self._fields(event, SAMPLE_ORDER, values), misc))

    def comm(self, pid, name, tid=None, misc=0, **trailer):
        tid = pid if tid is None else tid
        self.record("comm", self.pack("ii", pid, tid) + text(name), misc, pid=pid, tid=tid, **trailer)

    def mmap(self, pid, start, size, path, offset=0, misc=USER, kind="mmap2", build_id=None, prot=5, **trailer):
        body = self.pack("ii", pid, pid) + self.words(start, size, offset)
        if build_id:
            body += self.pack("B3x20sII", len(build_id), build_id, prot, 2)
            misc |= 1 << 14
        elif kind == "mmap2":
            body += self.pack("IIQQII", 8, 1, 4711, 0, prot, 2)
        self.record(kind, body + text(path), misc, pid=pid, **trailer)

    def task(self, kind, pid, tid, parent, time=0, **trailer):
        """A `fork` or an `exit`."""
        body = self.pack("iiiiQ", pid, parent, tid, parent, time)
        self.record(kind, body, pid=pid, tid=tid, time=time, **trailer)

    def compress(self, chunk_size=60000, kind="compressed"):
        """Packs the records so far into one zstd stream, cut without regard to where they end."""
        stream = zstd_stream(b"".join(self.records))
        chunks = [stream[start:start + chunk_size] for start in range(0, len(stream), chunk_size)]
        if kind == "compressed2":
            chunks = [self.words(len(chunk)) + padded(chunk) for chunk in chunks]
        self.records = [self._framed(kind, chunk) for chunk in chunks]
        self.feature("compressed", 0, 1, 1, 1, max(len(stream), 1 << 19))

    def _section(self, value):
        if isinstance(value, bytes):
            return value
        if isinstance(value, str):
            return self.pack("I", len(text(value, 64))) + text(value, 64)
        if isinstance(value, int):
            return self.words(value) if isinstance(value, U64) else self.pack("I", value % 2**32)
        return (self._section(len(value)) if isinstance(value, list) else b"") + b"".join(map(self._section, value))

    def feature(self, name, *values):
        """By name or bit. A list is stored after its count and a tuple without: ("pmu_mappings", [(4, "cpu")])."""
        self.features[FEATURES.get(name, name)] = self._section(values)

    def build_id(self, path, value, misc=USER, pid=-1):
        entry = self._framed(0, self.pack("i20sB3x", pid, value, len(value)) + text(path, 64), misc | 1 << 15)
        self.feature("build_id", self.features.get(FEATURES["build_id"], b""), entry)

    def _all_features(self):
        """The host name is always there, since readers tell the width of the producer's bitmap from its bit."""
        events = tuple((self.attr(event), len(event.ids), event.name, self.words(*event.ids)) for event in self.events)
        implied = {FEATURES["hostname"]: self._section("host")}
        if all(event.name for event in self.events):
            implied[FEATURES["event_desc"]] = self._section((len(events), self.attr_size, events))
        return dict(sorted((implied | self.features).items()))

    def _magic(self):
        return self.words(int.from_bytes(b"PERFILE2", "little"))

    def pipe_bytes(self):
        """Features are padded to eight bytes and end with an empty one, as perf writes them."""
        parts = [self._magic(), self.words(16)]
        parts += [self._framed("attr", self.attr(event) + self.words(*event.ids)) for event in self.events]
        features = self._all_features()
        tracing = padded(features.pop(FEATURES["tracing_data"], b""))
        for bit, section in [*features.items(), (len(FEATURES) + 1, b"")]:
            parts.append(self._framed("feature", self.words(bit) + padded(section)))
        parts += [self._framed("event_update", self.words(2, event.ids[0]) + text(event.name))
                  for event in self.events if event.name and event.ids]
        if tracing:
            parts.append(self._framed("tracing_data", self.pack("II", len(tracing), 0)) + tracing)
        return b"".join(parts + self.records)

    def file_bytes(self):
        header_size = 104
        ids = attrs = b""
        for event in self.events:
            attrs += self.attr(event) + self.words(header_size + len(ids), 8 * len(event.ids))
            ids += self.words(*event.ids)
        data, features = b"".join(self.records), self._all_features()
        data_offset = header_size + len(ids) + len(attrs)
        table, offset = b"", data_offset + len(data) + 16 * len(features)
        for section in features.values():
            table += self.words(offset, len(section))
            offset += len(section)
        bits, width = sum(1 << bit for bit in features), 8 * self.long_size
        bitmap = b"".join(self.pack("Q" if width == 64 else "I", (bits >> low) % 2**width)
                          for low in range(0, 256, width))
        sections = (header_size + len(ids), len(attrs), data_offset, len(data), 0, 0)
        header = self._magic() + self.words(header_size, self.attr_size + 16, *sections) + bitmap
        return b"".join([header, ids, attrs, data, table, *features.values()])

    def write(self, path="perf.data", pipe=False):
        Path(path).write_bytes(self.pipe_bytes() if pipe else self.file_bytes())
        return Path(path)
