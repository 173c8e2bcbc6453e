#include "perfdata/sample.h"

#include "perfdata/format.h"

/* In pieces, which become a few vector stores. One memset of this size becomes a slow string instruction. */
static inline void clear_fields(struct sample_fields *out)
{
    const size_t piece = 64;
#pragma GCC unroll 8
    for (size_t done = 0; done < sizeof *out; done += piece)
        memset((char *)out + done, 0, min_u64(piece, sizeof *out - done));
}

static inline uint64_t word_at(const uint8_t *bytes, size_t offset, uint64_t if_absent)
{
    return offset ? *(const packed_u64 *)(bytes + offset) : if_absent;
}

static inline int32_t half_word_at(const uint8_t *bytes, size_t offset)
{
    int32_t value = -1;
    if (offset)
        memcpy(&value, bytes + offset, sizeof value);
    return value;
}

static inline uint64_t word_if(struct cursor *in, uint64_t present)
{
    return present ? cursor_u64(in) : 0;
}

static size_t words_of_counter(uint64_t format)
{
    return 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
}

static void read_counters(struct cursor *in, uint64_t format, struct sample_fields *out)
{
    const void *start = in->at;
    uint64_t first = cursor_u64(in);
    out->time_enabled = word_if(in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    out->time_running = word_if(in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    if (format & PERF_FORMAT_GROUP) {
        out->counters = cursor_array(in, first, words_of_counter(format) * WORD_BYTES);
        out->counter_count = (uint32_t)first;
    } else {
        cursor_array(in, words_of_counter(format) - 1, WORD_BYTES);
        out->counters = start;
        out->counter_count = 1;
    }
}

struct counter_value sample_counter(const struct event *event, const struct sample_fields *sample, size_t index)
{
    uint64_t format = event->attr.read_format;
    const packed_u64 *next = sample->counters + index * words_of_counter(format);
    struct counter_value counter = {.value = *next++};
    if (!(format & PERF_FORMAT_GROUP))
        next += !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) + !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    if (format & PERF_FORMAT_ID)
        counter.id = *next++;
    if (format & PERF_FORMAT_LOST)
        counter.lost = *next;
    return counter;
}

static inline void read_callchain(struct cursor *in, struct sample_fields *out)
{
    uint64_t count = cursor_u64(in);
    out->callchain = cursor_array(in, count, WORD_BYTES);
    out->callchain_size = (uint32_t)count;
}

static void read_branches(struct cursor *in, uint64_t branch_type, struct sample_fields *out)
{
    uint64_t count = cursor_u64(in);
    out->branch_hw_index = word_if(in, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    out->branches = cursor_array(in, count, BRANCH_WORDS * WORD_BYTES);
    out->branch_count = (uint32_t)count;
    if (branch_type & BRANCH_SAMPLE_COUNTERS)
        out->branch_counters = cursor_array(in, count, WORD_BYTES);
}

static void read_registers(struct cursor *in, uint64_t mask, struct sample_registers *out)
{
    out->abi = cursor_u64(in);
    if (out->abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    out->mask = mask;
    out->values = cursor_array(in, (uint64_t)__builtin_popcountll(mask), WORD_BYTES);
}

static void read_user_stack(struct cursor *in, struct sample_fields *out)
{
    out->user_stack_offset = (uint32_t)cursor_offset(in);
    uint64_t room = cursor_u64(in);
    if (!room)
        return;
    out->user_stack = cursor_bytes(in, room);
    uint64_t filled = cursor_u64(in);
    if (filled > room)
        cursor_fail(in);
    out->user_stack_size = (uint32_t)filled;
}

static void read_weight(struct cursor *in, uint64_t fields, struct sample_fields *out)
{
    uint64_t word = cursor_u64(in);
    if (fields & PERF_SAMPLE_WEIGHT) {
        out->weight = word;
        return;
    }
    out->weight = (uint32_t)word;
    out->instruction_latency = (uint16_t)(word >> 32);
    out->weight3 = (uint16_t)(word >> 48);
}

/* Leaves the cursor at the raw data. */
static struct cursor read_leading_fields(const struct event *event, const struct record *record,
                                         struct sample_fields *out)
{
    struct cursor in = cursor_over(record->bytes, record->size);
    cursor_bytes(&in, event->layout.fixed_size);
    if (event->layout.later_fields & PERF_SAMPLE_READ)
        read_counters(&in, event->attr.read_format, out);
    if (event->layout.later_fields & PERF_SAMPLE_CALLCHAIN)
        read_callchain(&in, out);
    return in;
}

size_t sample_raw_offset(const struct event *event, const struct record *record)
{
    struct sample_fields ignored;
    struct cursor in = read_leading_fields(event, record, &ignored);
    return in.failed ? 0 : cursor_offset(&in);
}

/* Not inlined, so that the common layouts need no stack frame. */
__attribute__((noinline)) static struct error *read_later_fields(const struct event *event, const struct record *record,
                                                                 struct sample_fields *out)
{
    uint64_t fields = event->layout.later_fields;
    struct cursor in = read_leading_fields(event, record, out);
    if (fields & PERF_SAMPLE_RAW) {
        out->raw_size = cursor_u32(&in);
        out->raw = cursor_bytes(&in, out->raw_size);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        read_branches(&in, event->attr.branch_sample_type, out);
    if (fields & PERF_SAMPLE_REGS_USER)
        read_registers(&in, event->attr.sample_regs_user, &out->user_registers);
    if (fields & PERF_SAMPLE_STACK_USER)
        read_user_stack(&in, out);
    if (fields & PERF_SAMPLE_WEIGHT_TYPE)
        read_weight(&in, fields, out);
    out->data_source = word_if(&in, fields & PERF_SAMPLE_DATA_SRC);
    out->transaction = word_if(&in, fields & PERF_SAMPLE_TRANSACTION);
    if (fields & PERF_SAMPLE_REGS_INTR)
        read_registers(&in, event->attr.sample_regs_intr, &out->interrupt_registers);
    out->physical_address = word_if(&in, fields & PERF_SAMPLE_PHYS_ADDR);
    out->cgroup = word_if(&in, fields & PERF_SAMPLE_CGROUP);
    out->data_page_size = word_if(&in, fields & PERF_SAMPLE_DATA_PAGE_SIZE);
    out->code_page_size = word_if(&in, fields & PERF_SAMPLE_CODE_PAGE_SIZE);
    if (fields & PERF_SAMPLE_AUX) {
        uint64_t size = cursor_u64(&in);
        out->aux = cursor_bytes(&in, size);
        out->aux_size = (uint32_t)size;
    }
    return cursor_error(&in, "SAMPLE record");
}

struct error *sample_decode(const struct event *event, const struct record *record, struct sample_fields *restrict out)
{
    const struct sample_layout *layout = &event->layout;
    const uint8_t *bytes = record->bytes;
    clear_fields(out);
    if (UNLIKELY(record->size < layout->fixed_size))
        return read_later_fields(event, record, out); /* which words the failure */
    out->ip = word_at(bytes, layout->ip, 0);
    /* In one store, since the compiler reads them back in one load. */
    uint64_t pid_and_tid = word_at(bytes, layout->tid, UINT64_MAX);
    memcpy((char *)out + offsetof(struct sample_fields, pid), &pid_and_tid, sizeof pid_and_tid);
    out->time = word_at(bytes, event->time_offset, 0);
    out->addr = word_at(bytes, layout->addr, 0);
    out->id = word_at(bytes, layout->id, 0);
    out->stream_id = word_at(bytes, layout->stream_id, 0);
    out->cpu = half_word_at(bytes, layout->cpu);
    out->period = word_at(bytes, layout->period, event->attr.sample_period);
    out->cpumode = record_cpumode(record);
    if (!layout->later_fields)
        return NULL;
    if (layout->later_fields == PERF_SAMPLE_CALLCHAIN) {
        struct cursor in = cursor_over(bytes + layout->fixed_size, record->size - layout->fixed_size);
        read_callchain(&in, out);
        if (LIKELY(!in.failed))
            return NULL;
    }
    return read_later_fields(event, record, out);
}

size_t sample_copy_without_stack(const struct event *event, const struct record *record,
                                 const struct sample_fields *sample, uint8_t *out, size_t room)
{
    /* The bytes from `start` to `end` give way to a zero word for each of the two fields, which are neighbours. */
    size_t start = record->size, end = record->size, zeros = 0;
    if (sample->user_stack_offset) {
        start = sample->user_stack_offset;
        end = start + WORD_BYTES + (sample->user_stack ? word_at(record->bytes, start, 0) + WORD_BYTES : 0);
        zeros = WORD_BYTES;
        if (event->layout.later_fields & PERF_SAMPLE_REGS_USER) {
            start -= WORD_BYTES * (1 + (size_t)__builtin_popcountll(sample->user_registers.mask));
            zeros += WORD_BYTES;
        }
    }
    uint16_t size = (uint16_t)(start + zeros + record->size - end);
    if (size > room)
        return 0;
    memcpy(out, record->bytes, start);
    memcpy(out + offsetof(struct perf_event_header, size), &size, sizeof size);
    memset(out + start, 0, zeros);
    memcpy(out + start + zeros, record->bytes + end, record->size - end);
    return size;
}

struct error *sample_decode_trailer(const struct event *event, const struct record *record, struct sample_fields *out)
{
    *out = (struct sample_fields){
        .pid = -1, .tid = -1, .cpu = -1, .period = event->attr.sample_period, .cpumode = record_cpumode(record)};
    uint64_t fields = event->attr.sample_id_all ? event->attr.sample_type : 0;
    struct cursor in = record_body(record);
    cursor_bytes(&in, cursor_left(&in) - min_u64(cursor_left(&in), event->layout.trailer_size));
    if (fields & PERF_SAMPLE_TID) {
        out->pid = (int32_t)cursor_u32(&in);
        out->tid = (int32_t)cursor_u32(&in);
    }
    out->time = word_if(&in, fields & PERF_SAMPLE_TIME);
    out->id = word_if(&in, fields & PERF_SAMPLE_ID);
    out->stream_id = word_if(&in, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU) {
        out->cpu = (int32_t)cursor_u32(&in);
        cursor_u32(&in);
    }
    if (fields & PERF_SAMPLE_IDENTIFIER)
        out->id = cursor_u64(&in);
    return cursor_error(&in, "record's sample fields");
}
