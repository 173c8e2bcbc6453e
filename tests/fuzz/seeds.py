"""Makes the first inputs of each fuzz target, and the files that those inputs name."""

import gzip
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import intel_pt
import seed_recordings
from seed_recordings import JIT_START, JITDUMP, KERNEL_TEXT, PID, PROGRAM
from support import PROGRAMS
from tracing import format_text

SMALL = ["-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,--build-id"]
BUILDS = [
    "gcc -O2 -g",
    "gcc -O0 -gdwarf-4 -fno-asynchronous-unwind-tables",
    "gcc -O2 -gdwarf-2 -gz",
    "gcc -O2 -g -gdwarf64 -fcf-protection",
    "gcc -O2 -s -fno-asynchronous-unwind-tables",
    "gcc -O2 -g -DWITH_EXPRESSION",
    "gcc -O2 -g -gsplit-dwarf",
    "clang -O2 -g -ffunction-sections",
    "aarch64-linux-gnu-gcc -O2 -g -mbranch-protection=standard",
]
TEXTS = {
    "folded": ["app;main;work_[j];read_[k] 30\napp;main;step one 12.5\n", "# note\r\na;b 1 2\r\na;c 3 0\r\n"],
    "perf-map": [f"{JIT_START:x} 40 JS:*work a.js:1\n0x{JIT_START + 0x20:x} 0x80 Lmain;::run\n1 1 py::f:/a.py\n"],
    "kallsyms": [f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT + 0x100:x} t idle\n{KERNEL_TEXT + 0x800:x} T _etext\n"
                 f"{KERNEL_TEXT + 0x1000:x} t ext4_read\t[ext4]\n{KERNEL_TEXT + 0x1200:x} d state\t[ext4]\n"],
    "events": ["cycles:uppP,task-clock,duration_time,r1a8:k", "g{cpu-clock,faults/period=9,name='a b'/}:SW",
               "cpu/event=0x3c,umask=1,call-graph=dwarf,stack-size=64/u", "mem:0x1000/8:rw:u", "sched:t*,sched:turn:k",
               "L1-dcache-load-misses,LLC-stores", "cpu/loads,freq=99,config1=3,no-inherit/,loads"],
    "probe": ["group:name=read@fs/a.c:12 n=file->path.name[3]:string %di:x64 $params", "work%return $retval",
              "work+0x10 +8(%sp):u8@user", "a.c;x = *", "%sdt_lib:start", "work@a.c:3-9", "a.c:5+3", "a* | (b & !*c)"],
    "config": ['[report]\n\tchildren = no # note\n\tsort_order = "comm,\\\ndso"\n\tpercent-limit = 0.5\n'
               '[call-graph]\nprint-type = fractal\norder = caller\nthreshold = 1\nprint-limit = 2k\n[a "B"]\nc\n'],
}
ROOT_FILES = {
    f"tmp/perf-{PID}.map": TEXTS["perf-map"][0],
    "sys/bus/event_source/devices/cpu/type": "4\n",
    "sys/bus/event_source/devices/cpu/format/event": "config:0-7,32-35\n",
    "sys/bus/event_source/devices/cpu/format/umask": "config:8-15\n",
    "sys/bus/event_source/devices/cpu/events/loads": "event=0xcd,umask=0x1\n",
    "tracing/events/sched/turn/id": "5\n",
    "tracing/events/sched/turn/format": format_text("turn", 5, [], '"turn"'),
}


def store(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def compiled(root, command, *more):
    words = [*command.split(), *SMALL, *more, "-o", "built", PROGRAMS / "fuzz_subject.c"]
    subprocess.run(words, cwd=root, check=True)
    return (root / "built").read_bytes()


def btf(root):
    compiled(root, "gcc -O2 -gbtf")
    subprocess.run(["objcopy", "--dump-section", ".BTF=types", "built"], cwd=root, check=True)
    return (root / "types").read_bytes()


def zlib_stream(strategy):
    """Each flush ends a block, and adds a stored one."""
    packer = zlib.compressobj(strategy=strategy)
    parts = ["".join(texts).encode() * 3 + bytes(300) for texts in TEXTS.values()]
    return b"".join(packer.compress(part) + packer.flush(zlib.Z_SYNC_FLUSH) for part in parts) + packer.flush()


def go_program(root, has_start_lines):
    """A real one has a megabyte. This is C with Go's table for two functions, which each inline another."""
    def function(start, name):
        return (struct.pack("<9I", start, name, 0, 0, 1, 6, 9, 3, 0) + struct.pack("<I", 1) * has_start_lines
                + struct.pack("<4B7I", 0, 0, 0, 4, 0, 0, 14, 0, 0, 0, 0))

    first, second = function(0, 0), function(0x80, 10)
    parts = [b"main.main\0runtime.systemstack\0main.inlined\0", bytes(4), b"/main.go\0",
             bytes([0, 2, 4, 16, 124, 0, 2, 127, 0, 20, 64, 2, 63, 0, 0, 32, 2, 32, 1, 63, 0]),
             struct.pack("<6I", 0, 24, 0x80, 24 + len(first), 0x100, 0) + first + second]
    offsets = [72 + sum(map(len, parts[:count])) for count in range(len(parts))]
    table = struct.pack("<IHBB8Q", 0xfffffff0 + has_start_lines, 0, 1, 8, 2, 1, 0, *offsets) + b"".join(parts)
    tree = "0, 30, 4, 1" if has_start_lines else "0, 0, 1, 30, 4"
    store(root / "go.s", f""".section .gopclntab, "a"\ntable: .byte {", ".join(map(str, table))}\ntree: .long {tree}
        .section .noptrdata, "aw"\n.quad table, table + 72\n.fill 20, 8\n.quad text
        .fill {15 + 2 * has_start_lines}, 8\n.quad tree\n.text\ntext: .fill 256, 1, 0xc3
        .section .note.GNU-stack, ""\n""")
    return compiled(root, "gcc -O2 -s -fno-asynchronous-unwind-tables", "go.s")


def jitdump(order, flags):
    def record(kind, time, shape, *values, tail=b""):
        body = struct.pack(order + shape, *values) + tail
        return struct.pack(order + "IIQ", kind, 16 + len(body), time) + body

    lines = b"".join(struct.pack(order + "QII", JIT_START + 4 * line, line, 0) + file
                     for line, file in enumerate([b"a.js\0", b"\xff\0"]))
    return b"".join([
        struct.pack(order + "6I2Q", 0x4a695444, 1, 40, 62, 0, PID, 1, flags),
        record(2, 2, "2Q", JIT_START, 2, tail=lines), record(4, 2, "3Q", 16, 8, 0, tail=bytes(16)),
        *(record(0, 3 + index, "2I4Q", PID, PID, JIT_START, JIT_START, 16, index, tail=name + bytes(17))
          for index, name in enumerate([b"old", b"new"])),
        record(1, 9, "2I5Q", PID, PID, 0, JIT_START, JIT_START + 64, 16, 1), record(3, 10, "")])


def python_changes(minor):
    """As fuzz_python reads them. The published layouts describe the structures of 3.12."""
    places = {13: (3, 6, 19, 28, 34, 44, 64, 67), 14: (3, 6, 22, 31, 39, 50, 74, 77)}.get(minor, ())
    groups = [(0, 40), (0, 0, 72), (0, 8, 16, 56, 136, 144), (8, 0, 56, 0, 70), (112, 0, 128, 136, 68, 0, 0, 0, 192),
              (8,), (16, 32), (32, 16, 40)]
    words = [int.from_bytes(b"xdebugpy", "little"), 3 << 24 | minor << 16] + [0] * 126
    for place, offsets in zip(places, groups):
        words[place:place + 1 + len(offsets)] = 256, *offsets
    changes = b"".join(struct.pack("<3xHBQ", offset, 8, 0x100000 + offset) for offset in (900, 2100, 2300))
    return bytes([minor]) + (struct.pack("<128Q", *words) if places else b"") + changes


def pt_recordings(root):
    """None where the traces cannot be made."""
    if not seed_recordings.can_make_pt():
        return []
    try:
        run = intel_pt.single_step(root)
    except subprocess.CalledProcessError:
        return []
    for *_, path in run.maps:
        store(root / path[1:], Path(path).read_bytes())
    return seed_recordings.pt(run)


def converted(sear, root, command):
    recordings = seed_recordings.chains(), seed_recordings.marks(), seed_recordings.group()
    return [subprocess.run([sear, *command.split(), "--symfs", root, "-i", "-"], input=recording.pipe_bytes(),
                           capture_output=True, check=True).stdout for recording in recordings]


def make_seeds(sear, folder):
    """Fills FOLDER/root and FOLDER/seeds/TARGET. Returns the files of each target.

    FOLDER/tour.data is a sound recording for trying a damaged program in the place of root/program.
    """
    root = folder / "root"
    for path, content in {**ROOT_FILES, JITDUMP[1:]: jitdump("<", 0)}.items():
        store(root / path, content)
    programs = [compiled(root, command) for command in BUILDS if shutil.which(command.split()[0])]
    store(root / PROGRAM[1:], programs[0])
    store(folder / "tour.data", seed_recordings.stack_copies(range(0x200, 0x500, 13)).file_bytes())
    recordings = seed_recordings.ordinary()
    packed = converted(sear, root, "export --to pprof -o -")
    seeds = {
        "file": [recording.file_bytes() for recording in recordings],
        "pipe": [recording.pipe_bytes() for recording in recordings],
        "tools": [recording.file_bytes() for recording in [*recordings, *seed_recordings.spe()]],
        "spe": [recording.file_bytes() for recording in seed_recordings.spe()],
        "pt": [recording.file_bytes() for recording in pt_recordings(root)],
        "elf": programs,
        "go": [go_program(root, has_start_lines) for has_start_lines in (False, True)],
        "zlib": [zlib_stream(strategy) for strategy in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_RLE)],
        "btf": [btf(root)],
        "jitdump": [jitdump("<", 0), jitdump(">", 1)],
        "script": converted(sear, root, "script --header -F +pid,+srcline"),
        "pprof": [packed[0], *map(gzip.decompress, packed)],
        "python": [python_changes(minor) for minor in range(8, 15)],
        **TEXTS,
    }
    files = {name: [folder / "seeds" / name / str(number) for number in range(len(inputs))]
             for name, inputs in seeds.items()}
    for name, inputs in seeds.items():
        for path, content in zip(files[name], inputs):
            store(path, content)
    return files


if __name__ == "__main__":
    make_seeds(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
