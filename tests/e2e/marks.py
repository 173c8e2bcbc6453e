"""Recordings with sear's marks in them, built by hand as docs/file-format.md describes."""

import subprocess
from pathlib import Path

from perfdata import Recording, padded, text
from support import build, need

MARK_BASE = 0xfe5ea20000000000
FIXED = {"[sear:unwound]": 0, "[truncated]": 0x10, "[python frames unknown]": 0x20, "[blocked]": 0x30,
         "[runnable]": 0x40, "[stack unknown]": 0x50, "[kernel, not sampled]": 0x60}
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
KERNEL, USER = 1, 2
PID = 100
FIELDS = "identifier ip tid time period callchain"


def build_program(path, functions, unnamed=()):
    """A program with these functions. Returns its path, and the offset of a place in each."""
    need("nm", "objcopy")
    source = path.with_suffix(".c")
    source.write_text("".join(f"int {name}(void) {{ return 0; }}\n" for name in [*functions, *unnamed]))
    program = build(path, "-shared", "-fPIC", "-nostdlib", "-fvisibility=hidden", source)
    listing = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    places = {line.split()[2]: int(line.split()[0], 16) + 2 for line in listing.splitlines()}
    subprocess.run(["objcopy", *(f"--strip-symbol={name}" for name in unnamed), program], check=True)
    return program, places


class MarkedRecording(Recording):
    """Its stacks are lists, root first, of functions, names of marks, and (function, path, first line, line)."""

    START = 0x400000

    def __init__(self, program, *events, order="<", with_marks=True, digest=0):
        super().__init__(order)
        path, self.places = program
        self.digest, self.lines = digest, {}
        for name in events or ["cpu-clock"]:
            self.event(name, FIELDS, type=1, config={"offcpu-time": 10, "page-faults": 2}.get(name, 0))
        for name, offset in FIXED.items() if with_marks else ():
            self.name_mark(MARK_BASE + offset, name)
        self.comm(PID, "app")
        self.mmap(PID, self.START, 0x10000, str(path), kind="mmap")

    def name_mark(self, address, name, tail=b""):
        self.record("ksymbol", self.pack("QIHH", address, 16, 2, 0) + text(name) + (tail and bytes(48) + padded(tail)))

    def address_of(self, frame):
        if frame in FIXED:
            return MARK_BASE + FIXED[frame]
        if isinstance(frame, str):
            return self.START + self.places[frame]
        if frame not in self.lines:
            function, path, first_line, line = frame
            self.lines[frame] = MARK_BASE + 2**32 + 16 * len(self.lines)
            tail = "".join(f"{field}\0" for field in ["python", function, path, first_line, line, hex(self.digest)])
            self.name_mark(self.lines[frame], f"{function} ({Path(path).name}:{line})", tail.encode())
        return self.lines[frame]

    def add(self, stack, period, event=0):
        chain, context = [], None
        for address in map(self.address_of, reversed(stack)):
            wanted = CONTEXT_KERNEL if address >= MARK_BASE else CONTEXT_USER
            chain += [address] if wanted == context else [wanted, address]
            context = wanted
        leaf = self.address_of([frame for frame in stack if isinstance(frame, str)][-1])
        self.sample(self.events[event], KERNEL if leaf >= MARK_BASE else USER, ip=leaf, pid=PID,
                    time=1000 + len(self.records), period=period, callchain=chain)
        return self


def folded(sear, *flags):
    lines = sear("flame", "--folded", *flags).splitlines()
    return {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in lines}
