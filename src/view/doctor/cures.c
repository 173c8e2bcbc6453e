#include "view/doctor/cures.h"

#define BRING_FILES                                                                                                    \
    "Read the recording where it was made, unpack the output of `sear archive` from there into ~/.debug,\n"            \
    "or name a copy of that machine's files with --symfs DIR."

#define READ_PYTHON_SOONER                                                                                             \
    "They are shown as [python frames unknown], and short calls are hit most. Record on a less crowded machine."

static const struct cure cures[FLAW_COUNT] = {
    [FLAW_NO_STACK] = {"no call stack was recorded", "Record with `sear record -g`."},
    [FLAW_STACK_COPY] =
        {"the stack is deeper than the copy that was taken",
         "Record with `sear record --call-graph dwarf,65528`; `sear doctor` says whether enough memory\n"
         "may be locked. For deeper stacks still, build with -fno-omit-frame-pointer."},
    [FLAW_UNWOUND_WITHOUT_FILE] = {"the file to unwind through is missing or has changed", BRING_FILES},
    [FLAW_UNWOUND_WITHOUT_MAPPING] = {"the stack leads to where no code was mapped",
                                      "Inside exec that cannot be helped. If records were lost, raise -m."},
    [FLAW_NO_RULES] = {"the code has no unwind data",
                       "Build it with -fasynchronous-unwind-tables, and give assembly .cfi directives."},
    [FLAW_JIT_WITHOUT_RULES] = {"generated code keeps no frame pointer",
                                "Have the runtime keep it, as java does with -XX:+PreserveFramePointer."},
    [FLAW_BAD_FRAME] = {"the unwind data leads to no caller that can be true",
                        "Code that switches stacks or lacks .cfi directives does this. Build it with\n"
                        "-fno-omit-frame-pointer, and record with --call-graph fp."},
    [FLAW_DEPTH] = {"the stack has more frames than there is room for",
                    "With frame pointers, raise kernel.perf_event_max_stack and record with --call-graph fp,FRAMES.\n"
                    "An unwound stack has room for about 8000."},
    [FLAW_ARCHITECTURE] = {"sear unwinds only 64-bit x86 and Arm code",
                           "Build with -fno-omit-frame-pointer, and record with --call-graph fp."},
    [FLAW_FRAME_POINTERS] = {"the chain of frame pointers runs into code that keeps none",
                             "Record with `sear record --call-graph dwarf`, which needs none,\n"
                             "or build that code with -fno-omit-frame-pointer."},
    [FLAW_PYTHON_TORN] = {"Python frames changed while they were read (torn)", READ_PYTHON_SOONER},
    [FLAW_PYTHON_UNFIT] = {"Python frames had moved on before they were read, or could not be had (unfit)",
                           READ_PYTHON_SOONER},
    [FLAW_WAIT_WITHOUT_STACK] = {"a thread waited, and no stack was taken as it stopped",
                                 "Its time is exact, and is shown under [stack unknown]. With privilege, more waits\n"
                                 "have a stack: see `sear doctor`."},

    [FLAW_STRIPPED] = {"the file has no symbol for the code: it is stripped",
                       "Install its debug symbols. Leave a program of your own unstripped, or put its debug file\n"
                       "under /usr/lib/debug/.build-id."},
    [FLAW_FILE_NOT_FOUND] = {"the file was not found", BRING_FILES},
    [FLAW_FILE_CHANGED] = {"the file has changed since it was recorded",
                           "Put the recorded build under a folder and name that with --symfs DIR, or record again.\n"
                           "Unless it is given -N or -B, `sear record` keeps a copy in ~/.debug."},
    [FLAW_NOT_ELF] = {"the file is not an ELF file",
                      "If it was replaced, name a folder that has the recorded one with --symfs DIR."},
    [FLAW_KERNEL_HIDDEN] = {"the kernel's addresses were hidden while recording",
                            "Run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`, and record again."},
    [FLAW_KERNEL_UNKNOWN] = {"the symbols of the recorded kernel are not at hand",
                             "Give --kallsyms with a copy of /proc/kallsyms that root took there, or --vmlinux with\n"
                             "the kernel's image (linux-image-RELEASE-dbg, kernel-debuginfo)."},
    [FLAW_JIT_WITHOUT_MAP] = {"generated code is in no perf map or jitdump",
                              "Have the runtime write one: node --perf-basic-prof, python -X perf,\n"
                              "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, DOTNET_PerfMapEnabled=1."},
    [FLAW_UNMAPPED] = {"no code was mapped at the address",
                       "A chain of frame pointers picks up such numbers where code keeps none: record with\n"
                       "--call-graph dwarf. If records were lost, mappings may be among them: raise -m."},
};

const struct cure *cure_of(enum flaw flaw)
{
    return &cures[flaw];
}
