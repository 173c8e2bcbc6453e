/* The fields of a SAMPLE record, and those that end every other kernel record. */
#pragma once

#include "base/error.h"
#include "perfdata/record.h"
#include "perfdata/recording.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define BRANCH_SAMPLE_COUNTERS (UINT64_C(1) << 19)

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

/* A number that lies at one offset in a SAMPLE, and at another from the end of other records. 0 if it is absent. */
static inline uint64_t record_field(const struct record *record, size_t in_sample, size_t from_end)
{
    size_t offset = LIKELY(record->type == PERF_RECORD_SAMPLE) ? in_sample : record->size - from_end;
    if (UNLIKELY(offset < sizeof(struct perf_event_header) || offset > record->size - sizeof(uint64_t)))
        return 0;
    return *(const packed_u64 *)(record->bytes + offset);
}

/* The event that a kernel record belongs to, or NULL if it names an unknown id. */
static inline const struct event *record_event(const struct recording *recording, const struct record *record)
{
    if (UNLIKELY(!recording->events.count))
        return NULL;
    const struct event *first = recording->events.items[0];
    if (LIKELY(recording->events.count == 1))
        return first;
    /* All events keep the id in one place. Records that a tool made up have id 0. */
    uint64_t id = record_field(record, first->layout.id, first->layout.trailer_id);
    return id ? recording_event_by_id(recording, id) : first;
}

/* The time of a kernel record of that event, or 0 if it has none. Cheap enough for a walk over the whole file. */
static inline uint64_t record_time(const struct event *event, const struct record *record)
{
    return record_field(record, event->time_offset, event->layout.trailer_time);
}

/* Sets every field. */
MUST_USE struct error *sample_decode(const struct event *event, const struct record *record, struct sample_fields *out);

/* The same for a kernel record of another type, which has at most pid, tid, time, id, stream_id and cpu. */
MUST_USE struct error *sample_decode_trailer(const struct event *event, const struct record *record,
                                             struct sample_fields *out);

/* The index is below counter_count. */
struct counter_value sample_counter(const struct event *event, const struct sample_fields *sample, size_t index);

/* Where the raw data of a SAMPLE starts, or would start, with its size field. 0 if the record ends before that. */
size_t sample_raw_offset(const struct event *event, const struct record *record);

/* Writes a decoded SAMPLE as one of the same event that caught no user registers and no stack.
 * Returns its size, or 0 if it needs more room. */
size_t sample_copy_without_stack(const struct event *event, const struct record *record,
                                 const struct sample_fields *sample, uint8_t *out, size_t room);
