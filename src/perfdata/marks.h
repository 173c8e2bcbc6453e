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

static inline bool is_mark(uint64_t address)
{
    return address - MARK_BASE < MARK_SPAN;
}

static inline bool is_truncation_mark(uint64_t address)
{
    return address - MARK_TRUNCATED < MARK_SIZE;
}
