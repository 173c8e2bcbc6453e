#include "trace/sink.h"

#include <stdarg.h>
#include <stdio.h>

#include "perfdata/encode.h"
#include "perfdata/format.h"

enum {
    MOST_PLAIN_WORDS = 16,
    MESSAGE_SIZE = 64,
    ERROR_VERSION = 1,
    LONGEST_LOG_LINE = 1024
};

void trace_order_at(struct trace_sink *sink, uint64_t time)
{
    sink->time = time;
    sink->is_ordered_by_decoder = true;
}

static void put_time(struct trace_sink *sink, uint64_t time)
{
    if (!sink->is_ordered_by_decoder)
        sink->time = max_u64(sink->time, time);
    encode_u64(&sink->queue, sink->time);
}

/* There is room for it either way, which saves a branch. */
static inline packed_u64 *put_if(packed_u64 *at, uint64_t is_present, uint64_t value)
{
    *at = value;
    return at + (is_present != 0);
}

static void put_plain_fields(struct output *out, const struct event *event, const struct trace_sample *sample)
{
    const uint64_t fields = event->attr.sample_type, id = event->ids.items[0];
    packed_u64 *start = (packed_u64 *)output_reserve(out, MOST_PLAIN_WORDS * sizeof *start), *at = start + 1;
    const int32_t thread[] = {sample->pid, sample->tid}, cpu[] = {sample->cpu, 0};
    at = put_if(at, fields & PERF_SAMPLE_IDENTIFIER, id);
    *at++ = sample->ip;
    *at++ = *(const packed_u64 *)thread;
    at = put_if(at, fields & PERF_SAMPLE_TIME, sample->time);
    at = put_if(at, fields & PERF_SAMPLE_ADDR, sample->addr);
    at = put_if(at, fields & PERF_SAMPLE_ID, id);
    at = put_if(at, fields & PERF_SAMPLE_STREAM_ID, id);
    at = put_if(at, fields & PERF_SAMPLE_CPU, *(const packed_u64 *)cpu);
    at = put_if(at, fields & PERF_SAMPLE_PERIOD, sample->period);
    out->size += (size_t)(at - start) * sizeof *at;
}

static void put_later_fields(struct output *out, uint64_t fields, const struct trace_sample *sample)
{
    if (fields & PERF_SAMPLE_CALLCHAIN)
        encode_u64(out, 0); /* trace/calls.h fills it */
    if (fields & PERF_SAMPLE_RAW) {
        uint32_t size = (uint32_t)(align_up(sample->raw_size + sizeof size, sizeof(uint64_t)) - sizeof size);
        encode_u32(out, size);
        output_bytes(out, sample->raw, sample->raw_size);
        output_repeat(out, 0, size - sample->raw_size);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK) {
        encode_u64(out, sample->branch_count);
        encode_u64(out, UINT64_MAX); /* the hardware's index is unknown */
        output_bytes(out, sample->branches, sizeof(uint64_t[BRANCH_WORDS]) * sample->branch_count);
    }
    if (fields & PERF_SAMPLE_WEIGHT)
        encode_u64(out, sample->weight);
    if (fields & PERF_SAMPLE_DATA_SRC)
        encode_u64(out, sample->data_source);
    if (fields & PERF_SAMPLE_PHYS_ADDR)
        encode_u64(out, sample->physical_address);
}

void trace_emit_sample(struct trace_sink *sink, const struct trace_sample *sample)
{
    const struct event *event = sink->events->of[sample->event];
    if (!event)
        return;
    struct output *out = &sink->queue;
    put_time(sink, sample->time);
    size_t start = out->size;
    struct perf_event_header header = {PERF_RECORD_SAMPLE, sample->cpumode};
    put_plain_fields(out, event, sample);
    if (event->layout.later_fields)
        put_later_fields(out, event->layout.later_fields, sample);
    if (sink->options->is_for_script || sink->options->follows_calls) {
        header.misc |= SAMPLE_MISC_HAS_DETAIL;
        size_t stretch_offset = out->size + offsetof(struct trace_detail, stretch);
        output_bytes(out, &sample->detail, sizeof sample->detail);
        memcpy(out->data + stretch_offset, &sink->stretch, sizeof sink->stretch);
    }
    header.size = (uint16_t)(out->size - start);
    memcpy(out->data + start, &header, sizeof header);
}

static bool is_shown(const struct trace_options *options, const struct trace_error *error)
{
    return options->errors && !(options->hides_overflows && error->code == TRACE_ERROR_OVERFLOW) &&
           !(options->hides_losses && error->code == TRACE_ERROR_LOST);
}

void encode_trace_error(struct output *out, const struct trace_options *options, const struct trace_error *error)
{
    if (!is_shown(options, error))
        return;
    const uint32_t numbers[] = {TRACE_ERROR_TYPE,     error->code,          (uint32_t)error->cpu,
                                (uint32_t)error->pid, (uint32_t)error->tid, ERROR_VERSION};
    char message[MESSAGE_SIZE] = {0};
    snprintf(message, sizeof message, "%s", error->message);
    size_t start = encode_begin(out, RECORD_AUXTRACE_ERROR, 0);
    output_bytes(out, numbers, sizeof numbers);
    encode_u64(out, error->ip);
    encode_u64(out, error->time);
    output_bytes(out, message, sizeof message);
    encode_end(out, start);
}

void trace_emit_error(struct trace_sink *sink, const struct trace_error *error)
{
    /* Indentation may go on after a short gap, but a call chain would be false. Whatever a kernel without code
     * does, the calls of the program stay open. */
    bool has_chains = sink->options->callchain_size || sink->options->added_callchain_size;
    if (error->code == TRACE_ERROR_LOST || (has_chains && !(error->code == TRACE_ERROR_NO_CODE && error->ip >> 63)))
        sink->stretch += sink->stretch_step;
    if (!is_shown(sink->options, error))
        return;
    put_time(sink, error->time);
    encode_trace_error(&sink->queue, sink->options, error);
}

void trace_emit_log(struct trace_sink *sink, const char *format, ...)
{
    if (!sink->options->logs)
        return;
    char line[LONGEST_LOG_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    put_time(sink, 0);
    size_t start = encode_begin(&sink->queue, RECORD_AUXTRACE_ERROR, 0);
    encode_u32(&sink->queue, TRACE_LOG_TYPE);
    encode_string(&sink->queue, line, 1);
    encode_end(&sink->queue, start);
}

const char *trace_log_line(const struct record *record)
{
    struct cursor in = record_body(record);
    return record->type == RECORD_AUXTRACE_ERROR && cursor_u32(&in) == TRACE_LOG_TYPE ? cursor_string(&in) : NULL;
}

bool trace_sink_is_full(const struct trace_sink *sink)
{
    return sink->queue.size >= sink->capacity;
}
