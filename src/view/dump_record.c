#include "view/dump_record.h"

#include <inttypes.h>

#include "base/disarmed.h"
#include "perfdata/sideband.h"
#include "view/dump_sample.h"
#include "view/dump_tool_record.h"
#include "view/stats.h"

enum {
    BYTES_IN_A_LINE = 16,
    HEX_COLUMN = sizeof ".  0000: " - 1,
    TEXT_COLUMN = HEX_COLUMN + 3 * BYTES_IN_A_LINE + 2,
    LINE_SIZE = TEXT_COLUMN + BYTES_IN_A_LINE + 1
};

static void put_byte(char *digits, uint8_t byte)
{
    digits[0] = "0123456789abcdef"[byte >> 4];
    digits[1] = "0123456789abcdef"[byte & 15];
}

void dump_bytes(struct output *out, const struct record *record)
{
    output_text(out, ".\n. ... raw event: size ");
    output_unsigned(out, record->size, 0);
    output_text(out, " bytes\n");
    for (size_t offset = 0; offset < record->size; offset += BYTES_IN_A_LINE) {
        char *line = memset(output_reserve(out, LINE_SIZE), ' ', LINE_SIZE);
        line[0] = '.';
        put_byte(line + 3, (uint8_t)(offset >> 8));
        put_byte(line + 5, (uint8_t)offset);
        line[7] = ':';
        for (size_t i = 0, count = min_u64(BYTES_IN_A_LINE, record->size - offset); i < count; i++) {
            uint8_t byte = record->bytes[offset + i];
            put_byte(line + HEX_COLUMN + 3 * i + 1, byte);
            line[TEXT_COLUMN + i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
        }
        line[LINE_SIZE - 1] = '\n';
        out->size += LINE_SIZE;
    }
    output_char(out, '\n');
}

static struct error *write_lost(struct output *out, const struct dumped_record *dumped)
{
    struct lost_record lost;
    TRY(decode_lost(dumped->record, &lost));
    if (dumped->record->type == PERF_RECORD_LOST)
        output_printf(out, ": id:%" PRIu64 ": lost:%" PRIu64 "\n", lost.id, lost.count);
    else
        output_printf(out, ": id:%" PRIu64 ": lost samples :%" PRIu64 "%s\n", dumped->fields.id, lost.count,
                      dumped->record->misc & MISC_LOST_SAMPLES_BPF ? " (BPF)" : "");
    return NULL;
}

static void write_read_field(struct output *out, struct cursor *in, uint64_t is_present, const char *label)
{
    uint64_t value = is_present ? cursor_u64(in) : 0;
    if (is_present && !in->failed)
        output_printf(out, "... %-13s: %" PRIu64 "\n", label, value);
}

/* A group's record starts with its number of counters, and each counter's value follows the times. */
static struct error *write_read(struct output *out, const struct dumped_record *dumped)
{
    struct cursor in = record_body(dumped->record);
    int32_t pid = (int32_t)cursor_u32(&in);
    int32_t tid = (int32_t)cursor_u32(&in);
    uint64_t first = cursor_u64(&in);
    TRY(cursor_error(&in, "READ record"));
    output_printf(out, ": %d %d ", pid, tid);
    output_disarmed(out, dumped->event ? dumped->event->name : "unknown");
    output_printf(out, " %" PRIu64 "\n", first);

    uint64_t format = dumped->event ? dumped->event->attr.read_format : 0;
    write_read_field(out, &in, format & PERF_FORMAT_TOTAL_TIME_ENABLED, "time enabled");
    write_read_field(out, &in, format & PERF_FORMAT_TOTAL_TIME_RUNNING, "time running");
    for (uint64_t left = format & PERF_FORMAT_GROUP ? first : 1; left && !in.failed; left--) {
        write_read_field(out, &in, format & PERF_FORMAT_GROUP, "value");
        write_read_field(out, &in, format & PERF_FORMAT_ID, "id");
        write_read_field(out, &in, format & PERF_FORMAT_LOST, "lost");
    }
    return cursor_error(&in, "READ record");
}

static struct error *write_deferred_chain(struct output *out, const struct record *record)
{
    struct deferred_callchain_record chain;
    TRY(decode_deferred_callchain(record, &chain));
    output_printf(out, ": cookie %#" PRIx64 "\n", chain.cookie);
    dump_call_chain(out, chain.callchain, chain.callchain_size);
    return NULL;
}

static bool is_unhandled(const struct dumped_record *dumped)
{
    switch (dumped->record->type) {
    case RECORD_TIME_CONV:
    case RECORD_FINISHED_INIT:
        return true;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
    case RECORD_AUXTRACE_ERROR:
    case RECORD_THREAD_MAP:
    case RECORD_CPU_MAP:
    case RECORD_STAT_CONFIG:
    case RECORD_STAT:
    case RECORD_STAT_ROUND:
        return dumped->is_for_report;
    case PERF_RECORD_READ:
        return !dumped->is_for_report;
    case RECORD_FINISHED_ROUND:
        return dumped->in_file_order;
    default:
        return false;
    }
}

static struct error *write_content(struct output *out, const struct dumped_record *dumped)
{
    const struct record *record = dumped->record;
    switch (record->type) {
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        return write_lost(out, dumped);
    case PERF_RECORD_READ:
        return write_read(out, dumped);
    case RECORD_CALLCHAIN_DEFERRED:
        return write_deferred_chain(out, record);
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
    case PERF_RECORD_BPF_EVENT:
        return NULL;
    case RECORD_FINISHED_ROUND:
        output_text(out, dumped->in_file_order ? "" : "\n");
        return NULL;
    case RECORD_STAT_CONFIG:
    case RECORD_STAT:
    case RECORD_STAT_ROUND:
        return dumped->is_for_report ? dump_tool_record(out, record) : NULL;
    case RECORD_AUXTRACE_ERROR:
        if (!dumped->is_for_report)
            trace_error_text(out, record);
        return NULL;
    default:
        if (record->type >= RECORD_FIRST_TOOL_TYPE)
            return dump_tool_record(out, record);
        TRY(record_text_details(out, record, &dumped->namer));
        output_char(out, '\n');
        return NULL;
    }
}

struct error *dump_details(struct output *out, const struct dumped_record *dumped)
{
    TRY(write_content(out, dumped));
    if (is_unhandled(dumped))
        output_text(out, ": unhandled!\n");
    return NULL;
}
