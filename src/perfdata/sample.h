/* The fields of a SAMPLE record, and those that end every other kernel record. */
#pragma once

#include "base/error.h"
#include "perfdata/record.h"
#include "perfdata/recording.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct sample_registers {
    uint64_t abi; /* PERF_SAMPLE_REGS_ABI_NONE: there are none */
    uint64_t mask;
    const packed_u64 *values; /* one for each bit of the mask */
};

struct counter_value {
    uint64_t value, id, lost;
};

/* Pointers lead into the record. A field that the event lacks is zero, but pid, tid and cpu are -1,
 * and the period is the attribute's. */
struct sample_fields {
    uint64_t ip, time, addr, id, stream_id, period;
    int32_t pid, tid, cpu;
    uint8_t cpumode;

    const packed_u64 *callchain; /* with its context markers */
    uint32_t callchain_size;

    uint32_t raw_size;
    const uint8_t *raw;

    const packed_u64 *counters; /* see sample_counter */
    uint32_t counter_count;
    uint64_t time_enabled, time_running;

    const packed_u64 *branches;        /* from, to and flags of each */
    const packed_u64 *branch_counters; /* one for each branch, or NULL */
    uint32_t branch_count;
    uint64_t branch_hw_index;

    struct sample_registers user_registers, interrupt_registers;
    const uint8_t *user_stack;
    uint32_t user_stack_size;   /* the bytes that the kernel filled */
    uint32_t user_stack_offset; /* of its size field in the record */

    uint64_t weight;
    uint16_t instruction_latency, weight3;
    uint64_t data_source, transaction, physical_address, cgroup, data_page_size, code_page_size;

    const uint8_t *aux;
    uint32_t aux_size;
};

/* The event that a kernel record belongs to, or NULL if it names an unknown id. */
const struct event *record_event(const struct recording *recording, const struct record *record);

/* The time of a kernel record of that event, or 0 if it has none. Cheap enough for a walk over the whole file. */
uint64_t record_time(const struct event *event, const struct record *record);

/* Sets every field. */
MUST_USE struct error *sample_decode(const struct event *event, const struct record *record, struct sample_fields *out);

/* The same for a kernel record of another type, which has at most pid, tid, time, id, stream_id and cpu. */
MUST_USE struct error *sample_decode_trailer(const struct event *event, const struct record *record,
                                             struct sample_fields *out);

/* The index is below counter_count. */
struct counter_value sample_counter(const struct event *event, const struct sample_fields *sample, size_t index);
