/* What sear adds to perf.data, in forms that perf reads. These values are part of the file format.
 *
 * A mark is a made-up address that no process or kernel can have. A KSYMBOL record early in the stream names it,
 * and a call chain holds it after PERF_CONTEXT_KERNEL, so perf prints the name too. */
#pragma once

#include "base/macros.h"

#define MARK_BASE UINT64_C(0xfe5ea20000000000)
#define MARK_SPAN UINT64_C(0x10000000000)
#define MARK_SIZE 16

/* In no chain. Its KSYMBOL record says that sear unwound the user part of each chain: the first user address is
 * the instruction that was running, and every later one lies inside its call, one before the return address. */
#define MARK_UNWOUND MARK_BASE
#define MARK_UNWOUND_NAME "[sear:unwound]"

/* The root of a stack that could not be finished. The address is this plus an enum truncation. */
#define MARK_TRUNCATED (MARK_BASE + MARK_SIZE)
#define MARK_TRUNCATED_NAME "[truncated]"

/* Stands where Python frames belong that could not be had. The address is this plus an enum python_gap. */
#define MARK_PYTHON_GAP (MARK_BASE + 0x20)
#define MARK_PYTHON_GAP_NAME "[python frames unknown]"

enum python_gap {
    PYTHON_GAP_TORN = 1, /* they changed while they were read */
    PYTHON_GAP_MISFIT,   /* they did not fit the native stack */
    PYTHON_GAP_TOO_DEEP, /* there was no room for them */
    PYTHON_GAP_UNREAD,   /* they were not read in time, or could not be */
};

/* Time in which a thread did not run is an event of its own, whose periods are nanoseconds. */
#define WAITING_EVENT_NAME "offcpu-time"

/* The leaf, and the address, of a sample of that event. */
#define MARK_BLOCKED (MARK_BASE + 0x30)
#define MARK_BLOCKED_NAME "[blocked]"
#define MARK_RUNNABLE (MARK_BASE + 0x40)
#define MARK_RUNNABLE_NAME "[runnable]"

/* Stands for the callers of one of those leaves. */
#define MARK_STACK_UNKNOWN (MARK_BASE + 0x50)
#define MARK_STACK_UNKNOWN_NAME "[stack unknown]"

/* The leaf of time that a thread ran in the kernel, where it could not be sampled. */
#define MARK_KERNEL_UNSAMPLED (MARK_BASE + 0x60)
#define MARK_KERNEL_UNSAMPLED_NAME "[kernel, not sampled]"

/* From here on, each MARK_SIZE addresses are a line of a Python function: perfdata/python_mark.h. */
#define MARK_PYTHON (MARK_BASE + UINT64_C(0x100000000))

static inline bool is_mark(uint64_t address)
{
    return address - MARK_BASE < MARK_SPAN;
}

static inline bool is_truncation_mark(uint64_t address)
{
    return address - MARK_TRUNCATED < MARK_SIZE;
}

static inline bool is_python_mark(uint64_t address)
{
    return is_mark(address) && address >= MARK_PYTHON;
}

static inline bool is_python_gap(uint64_t address)
{
    return address - MARK_PYTHON_GAP < MARK_SIZE;
}
