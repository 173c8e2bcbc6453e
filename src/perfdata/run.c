#include "perfdata/run.h"

#include "perfdata/format.h"

enum {
    PREFETCH_DISTANCE = 2048,
    HEAD_SIZE = 5 * CACHE_LINE, /* of a large sample: its fields up to the stack copy */
    LARGE_RECORDS_AHEAD = 3,
    AUXTRACE_RECORD_SIZE = 48,
    /* The unfilled part of a stack copy holds what the ring held before, which is long chains of old records. */
    CONVINCING_HOPS = 96
};

uint64_t stored_payload_size(const struct record *record, bool swapped)
{
    struct cursor in = record_body(record);
    in.swapped = swapped;
    if (record->type == RECORD_TRACING_DATA)
        return cursor_u32(&in);
    /* Some vendors gave this number to a record of their own. */
    if (record->type == RECORD_AUXTRACE && record->size == AUXTRACE_RECORD_SIZE)
        return min_u64(cursor_u64(&in), INT64_MAX);
    return 0;
}

/* Returns whether the run may go on after this record of a tool. */
static bool add_tool_record(struct run *run, struct record record, size_t room, bool swapped)
{
    uint64_t payload_size = stored_payload_size(&record, swapped);
    if (payload_size > room - record.size)
        return false;
    run->size += record.size;
    run->payload_size = payload_size;
    if (record_type_is_compressed(record.type)) {
        run->compressed = record;
        return false;
    }
    run->has_descriptions |= record.type != RECORD_FINISHED_ROUND;
    return !payload_size;
}

/* Each hop waits for the last, so the processor cannot look ahead by itself. Large records are much of a size. */
static inline void prefetch_beyond(const struct record *record)
{
    if (LIKELY(record->size < PREFETCH_DISTANCE)) {
        prefetch(record->bytes + PREFETCH_DISTANCE);
        prefetch(record->bytes + PREFETCH_DISTANCE + CACHE_LINE);
        return;
    }
    for (size_t ahead = 1; ahead <= LARGE_RECORDS_AHEAD; ahead++)
        for (size_t offset = 0; offset < HEAD_SIZE; offset += CACHE_LINE)
            prefetch(record->bytes + ahead * record->size + offset - 2 * sizeof(uint64_t));
}

struct run run_measure(const uint8_t *bytes, size_t available, uint64_t position, bool swapped)
{
    struct run run = {0};
    size_t size = 0, goal = RUN_SIZE - position % RUN_SIZE;
    while (size < goal && available - size >= RECORD_HEADER_SIZE) {
        struct record record = stored_record_at(bytes + size, swapped);
        if (UNLIKELY(record.size < RECORD_HEADER_SIZE || record.size > available - size))
            break;
        prefetch_beyond(&record);
        if (UNLIKELY(record.type >= RECORD_FIRST_TOOL_TYPE)) {
            run.size = size;
            if (!add_tool_record(&run, record, available - size, swapped))
                return run;
        }
        size += record.size;
    }
    run.size = size;
    return run;
}

static bool looks_like_records(const uint8_t *bytes, size_t available)
{
    for (size_t hops = 0, offset = 0; hops < CONVINCING_HOPS && offset + RECORD_HEADER_SIZE <= available; hops++) {
        struct record record = record_at(bytes + offset);
        if (record.size < RECORD_HEADER_SIZE || record.size % sizeof(uint64_t) || !record_type_name(record.type))
            return false;
        if (record.type == RECORD_AUXTRACE && record.size == AUXTRACE_RECORD_SIZE)
            break;
        if (hops > 1)
            prefetch_beyond(&record);
        offset += record.size;
    }
    return true;
}

size_t run_guess_start(const uint8_t *bytes, size_t available)
{
    for (size_t offset = 0; offset < min_u64(available, LONGEST_RECORD); offset += sizeof(uint64_t))
        if (looks_like_records(bytes + offset, available - offset))
            return offset;
    return available;
}
