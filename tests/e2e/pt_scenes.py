"""Recordings of the single-stepped program in which something happens to the trace. Each takes the run."""

from intel_pt import START, Trace, of_main_thread, per_cpu, per_thread, nanoseconds

LOST_FROM, LOST_TO = 3000, 4000


def main_path(run):
    return run.paths[run.pid]


def with_event_at(run, places, event, **settings):
    """Calls event(trace, ip) before those instructions of the main thread."""
    path, trace = main_path(run), Trace(mtc=True, **settings)
    trace.enter(path[0].ip)
    for start, end in zip([0, *places], [*places, len(path)]):
        if start:
            event(trace, path[start].ip)
        trace.go_on(path[start:end])
    return trace


def overflow(run):
    path, trace = main_path(run), Trace(mtc=True)
    trace.enter(path[0].ip)
    trace.go_on(path[:LOST_FROM])
    trace.overflow(path[LOST_TO].ip)
    trace.go_on(path[LOST_TO:])
    return of_main_thread(run, trace)


def cut_anywhere(run):
    trace = Trace(mtc=True).follow(main_path(run))
    return of_main_thread(run, trace, *(trace.data[start:start + 40] for start in range(0, len(trace.data), 40)))


def overlapping_snapshots(run):
    trace = Trace().follow(main_path(run))
    data, psbs = trace.data, trace.psbs
    return of_main_thread(run, trace, data[:trace.stamps[4] + 7], data[psbs[2] + 17:psbs[7]], data[psbs[5] - 9:],
                          snapshot=True)


def separate_snapshots(run):
    trace = Trace().follow(main_path(run))
    return of_main_thread(run, trace, trace.data[30:trace.psbs[3]], trace.data[trace.psbs[5] + 30:], snapshot=True)


def missing_library(run):
    recording = per_thread(run, mtc=True)
    recording.records = [record.replace(b"libc.so", b"libq.so") for record in recording.records]
    return recording


def bad_packet(run):
    def garble(trace, _):
        trace.flush()
        trace.data += b"\x05"

    return of_main_thread(run, with_event_at(run, [2000], garble))


def stray_bits(run):
    def add_bits(trace, _):
        for taken in False, False, True, False, True, True, False:
            trace.bit(taken)

    return of_main_thread(run, with_event_at(run, [500, 3000, 9000], add_bits))


def transactions(run):
    kinds = iter([1, 0, 1, 2])

    def transact(trace, ip):
        kind = next(kinds)
        trace.put("mode", "II", 0x20, kind)
        trace.address("fup", ip)
        if kind == 2:
            trace.address("tip", ip)

    return of_main_thread(run, with_event_at(run, [100, 140, 200, 230], transact, psb_bytes=4096))


def power_and_ptwrite(run):
    def sleep(trace, ip):
        trace.put("ptw", "QBB", 0x1122334455667788, 1, 1)
        trace.address("fup", ip)
        trace.put("mwait", "II", 0x60, 1)
        trace.put("pwre", "BBB", 2, 1, 0)
        trace.put("exstop", "I", 1)
        trace.address("fup", ip)
        trace.put("pwrx", "BBB", 2, 3, 1)
        trace.put("cbr", "B", 12)

    trace = with_event_at(run, [700], sleep)
    trace.extra_config = 0x10
    return of_main_thread(run, trace)


def library_mapped_late(run):
    """Until then, another file has the addresses of the C library."""
    recording = per_thread(run, mtc=True)
    start, end, offset, path = next(mapping for mapping in run.maps if "libc.so" in mapping[3])
    recording.mmap(run.pid, start, end - start, "/nowhere/other.so", kind="mmap", time=1)
    recording.mmap(run.pid, start, end - start, path, offset, kind="mmap", time=nanoseconds(START + 20000))
    return recording


WHOLE = {
    "tsc": per_thread,
    "mtc": lambda run: per_thread(run, mtc=True),
    "cyc": lambda run: per_thread(run, cyc=True),
    "mtc-and-cyc": lambda run: per_thread(run, mtc=True, cyc=True),
    "timeless": lambda run: per_thread(run, tsc=False),
    "noretcomp": lambda run: per_thread(run, compress_returns=False),
    "per-cpu": lambda run: per_cpu(run, mtc=True),
}
EVENTFUL = {scene.__name__: scene for scene in [
    overflow, missing_library, bad_packet, stray_bits, transactions, power_and_ptwrite, library_mapped_late]}
