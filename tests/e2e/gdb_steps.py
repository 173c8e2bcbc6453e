"""Run by gdb: steps a program from its first SIGSTOP to its second, and saves in steps.json, for each instruction,
the registers, the stack, and the addresses of gdb's own backtrace."""

import json

import gdb

REGISTERS = "rax rbx rcx rdx rsi rdi rbp rsp rip r8 r9 r10 r11 r12 r13 r14 r15".split()
stops = []


def backtrace(frame):
    """A caller is given by the last byte of its call. What a signal entered or interrupted has made no call."""
    addresses, is_exact = [], True
    while frame:
        is_trampoline = frame.type() == gdb.SIGTRAMP_FRAME
        addresses.append(frame.pc() - (not (is_exact or is_trampoline)))
        is_exact = is_trampoline
        frame = frame.older()
    return addresses


def main():
    for setting in ("backtrace past-main on", "debug-file-directory /nonexistent", "debuginfod enabled off",
                    "suppress-cli-notifications on", "startup-with-shell off"):
        gdb.execute(f"set {setting}")
    gdb.events.stop.connect(lambda event: stops.append(getattr(event, "stop_signal", None)))
    gdb.execute("handle SIGUSR1 stop pass")
    gdb.execute("handle SIGSTOP nopass")
    gdb.execute("run")
    process = gdb.selected_inferior()
    with open(f"/proc/{process.pid}/maps") as file:
        mappings = [line.split() for line in file]
    stack_end = next(int(fields[0].split("-")[1], 16) for fields in mappings if fields[-1] == "[stack]")
    stack_end = min(stack_end, int(gdb.parse_and_eval("$sp")) + 1024)
    steps = []
    stops.clear()
    while "SIGSTOP" not in stops[-1:]:
        frame = gdb.newest_frame()
        values = {name: int(frame.read_register(name)) % 2**64 for name in REGISTERS}
        stack = process.read_memory(values["rsp"], stack_end - values["rsp"])
        steps.append({"registers": list(values.values()), "stack": stack.hex(), "backtrace": backtrace(frame),
                      "function": frame.name()})
        gdb.execute("stepi", to_string=True)
    gdb.execute("kill")
    with open("steps.json", "w") as file:
        json.dump({"code": [fields for fields in mappings if fields[1] == "r-xp"], "steps": steps}, file)


main()
