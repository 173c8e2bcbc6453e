/* One record of a recording or of a kernel ring, and its type. */
#pragma once

#include <linux/perf_event.h>
#include <string.h>

#include "base/cursor.h"

/* Types that linux/perf_event.h lacks: those of newer kernels, and those that only tools write. */
enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_FIRST_TOOL_TYPE = 64,
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_AUXTRACE_ERROR = 72,
    RECORD_THREAD_MAP = 73,
    RECORD_CPU_MAP = 74,
    RECORD_STAT_CONFIG = 75,
    RECORD_STAT = 76,
    RECORD_STAT_ROUND = 77,
    RECORD_EVENT_UPDATE = 78,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_FINISHED_INIT = 82,
    RECORD_COMPRESSED2 = 83,
    RECORD_BPF_METADATA = 84,
    RECORD_TYPE_LIMIT
};

/* A view of one whole record in host byte order. Old files do not keep records aligned. */
struct record {
    const uint8_t *bytes; /* from the header on */
    uint32_t type;
    uint16_t misc;
    uint16_t size;
};

/* The caller knows that a whole record lies there. */
static inline struct record record_at(const void *bytes)
{
    struct perf_event_header header;
    memcpy(&header, bytes, sizeof header);
    return (struct record){bytes, header.type, header.misc, header.size};
}

static inline uint8_t record_cpumode(const struct record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/* A cursor over the record that stands after its header. */
static inline struct cursor record_body(const struct record *record)
{
    struct cursor in = cursor_over(record->bytes, record->size);
    cursor_bytes(&in, sizeof(struct perf_event_header));
    return in;
}

/* For arrays of 64-bit numbers inside a record. */
typedef uint64_t packed_u64 __attribute__((aligned(1), may_alias));

/* As perf spells it ("MMAP2", "FINISHED_ROUND"), or NULL for an unknown type. */
const char *record_type_name(uint32_t type);
