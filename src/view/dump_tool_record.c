#include "view/dump_tool_record.h"

#include <inttypes.h>

#include "base/disarmed.h"
#include "trace/kinds.h"
#include "trace/labelled_words.h"
#include "view/dump_cpu_map.h"

enum {
    THREAD_NAME_SIZE = 16
};

enum event_update {
    UPDATE_UNIT,
    UPDATE_SCALE,
    UPDATE_NAME,
    UPDATE_CPUS
};

enum stat_setting {
    STAT_AGGREGATION,
    STAT_INTERVAL,
    STAT_SCALE,
    STAT_SETTING_COUNT
};

/* Newer writers add a second array, for guests. */
static void write_id_index(struct output *out, struct cursor *in)
{
    uint64_t count = cursor_u64(in);
    const packed_u64 *entry = cursor_array(in, count, 4 * sizeof *entry);
    if (in->failed)
        return;
    bool has_guests = cursor_left(in) >= count * 2 * sizeof(uint64_t);
    output_printf(out, " nr: %" PRIu64 "\n", count);
    for (uint64_t i = 0; i < count; i++, entry += 4) {
        output_printf(out, " ... id: %" PRIu64 "  idx: %" PRIu64 "  cpu: %" PRId64 "  tid: %" PRId64, entry[0],
                      entry[1], (int64_t)entry[2], (int64_t)entry[3]);
        if (has_guests) {
            output_printf(out, "  machine_pid: %" PRId64, (int64_t)cursor_u64(in));
            output_printf(out, "  vcpu: %" PRIu64, cursor_u64(in));
        }
        output_char(out, '\n');
    }
}

static void write_trace_info(struct output *out, struct cursor *in)
{
    uint32_t kind = cursor_u32(in);
    cursor_u32(in);
    if (in->failed)
        return;
    output_printf(out, " type: %u\n", kind);
    if (trace_kind_of(kind))
        trace_kind_of(kind)->dump_info(out, in);
}

static void write_trace(struct output *out, struct cursor *in)
{
    uint64_t size = cursor_u64(in);
    uint64_t offset = cursor_u64(in);
    uint64_t reference = cursor_u64(in);
    uint32_t ring = cursor_u32(in);
    int32_t tid = (int32_t)cursor_u32(in);
    int32_t cpu = (int32_t)cursor_u32(in);
    if (!in->failed)
        output_printf(out, " size: %#" PRIx64 "  offset: %#" PRIx64 "  ref: %#" PRIx64 "  idx: %u  tid: %d  cpu: %d\n",
                      size, offset, reference, ring, tid, cpu);
}

static void write_thread_map(struct output *out, struct cursor *in)
{
    const size_t entry_words = 1 + THREAD_NAME_SIZE / sizeof(uint64_t);
    uint64_t count = cursor_u64(in);
    const packed_u64 *entries = cursor_array(in, count, entry_words * sizeof *entries);
    if (in->failed)
        return;
    output_printf(out, " nr: %" PRIu64 " thread%s: ", count, count > 1 ? "s" : "");
    for (size_t i = 0; i < count; i++)
        output_printf(out, "%s%d", i ? ", " : "", (int32_t)entries[i * entry_words]);
    output_char(out, '\n');
}

static void write_cpu_map(struct output *out, struct cursor *in)
{
    output_text(out, ": ");
    dump_cpu_map(out, in);
}

static void write_stat_config(struct output *out, struct cursor *in)
{
    uint64_t count = cursor_u64(in);
    const packed_u64 *pairs = cursor_array(in, count, 2 * sizeof *pairs);
    if (in->failed)
        return;
    uint32_t settings[STAT_SETTING_COUNT] = {0};
    for (size_t i = 0; i < count; i++)
        if (pairs[2 * i] < STAT_SETTING_COUNT)
            settings[pairs[2 * i]] = (uint32_t)pairs[2 * i + 1];
    output_printf(out, "\n... aggr_mode %u\n... scale     %d\n... interval  %u\n", settings[STAT_AGGREGATION],
                  settings[STAT_SCALE] != 0, settings[STAT_INTERVAL]);
}

static void write_stat(struct output *out, struct cursor *in)
{
    uint64_t id = cursor_u64(in);
    int32_t cpu = (int32_t)cursor_u32(in);
    int32_t thread = (int32_t)cursor_u32(in);
    const packed_u64 *count = cursor_array(in, 3, sizeof *count);
    if (in->failed)
        return;
    output_printf(out, "\n... id %" PRIu64 ", cpu %d, thread %d\n", id, cpu, thread);
    output_printf(out, "... value %" PRIu64 ", enabled %" PRIu64 ", running %" PRIu64 "\n", count[0], count[1],
                  count[2]);
}

static void write_stat_round(struct output *out, struct cursor *in)
{
    bool is_final = cursor_u64(in) == 1;
    uint64_t time = cursor_u64(in);
    if (!in->failed)
        output_printf(out, "\n... time %" PRIu64 ", type %s\n", time, is_final ? "FINAL" : "INTERVAL");
}

static void write_event_update(struct output *out, struct cursor *in)
{
    uint64_t kind = cursor_u64(in);
    uint64_t id = cursor_u64(in);
    if (in->failed)
        return;
    output_printf(out, "\n... id:    %" PRIu64 "\n... ", id);
    if (kind == UPDATE_CPUS) {
        dump_cpu_map(out, in);
        return;
    }
    if (kind == UPDATE_UNIT || kind == UPDATE_NAME) {
        output_text(out, kind == UPDATE_UNIT ? "unit:  " : "name:  ");
        output_disarmed(out, cursor_string(in));
    } else if (kind == UPDATE_SCALE) {
        union {
            uint64_t bits;
            double value;
        } scale = {cursor_u64(in)};
        output_printf(out, "scale: %f", scale.value);
    } else {
        output_text(out, "unknown type");
    }
    output_char(out, '\n');
}

static void write_time_conversion(struct output *out, struct cursor *in)
{
    static const struct labelled_word words[] = {
        {"... Time Shift      "}, {"... Time Muliplier  "},       {"... Time Zero       "},
        {"... Time Cycles     "}, {"... Time Mask       ", true},
    };
    output_char(out, '\n');
    labelled_words_write(out, in, words, ARRAY_SIZE(words));
    if (cursor_left(in) < sizeof(uint64_t))
        return;
    output_printf(out, "... Cap Time Zero   %u\n", cursor_u8(in));
    output_printf(out, "... Cap Time Short  %u\n", cursor_u8(in));
}

struct error *dump_tool_record(struct output *out, const struct record *record)
{
    static void (*const writers[RECORD_TYPE_LIMIT])(struct output *, struct cursor *) = {
        [RECORD_ID_INDEX] = write_id_index,
        [RECORD_AUXTRACE_INFO] = write_trace_info,
        [RECORD_AUXTRACE] = write_trace,
        [RECORD_THREAD_MAP] = write_thread_map,
        [RECORD_CPU_MAP] = write_cpu_map,
        [RECORD_STAT_CONFIG] = write_stat_config,
        [RECORD_STAT] = write_stat,
        [RECORD_STAT_ROUND] = write_stat_round,
        [RECORD_EVENT_UPDATE] = write_event_update,
        [RECORD_TIME_CONV] = write_time_conversion,
    };
    if (record->type >= RECORD_TYPE_LIMIT || !writers[record->type])
        return NULL;
    struct cursor in = record_body(record);
    writers[record->type](out, &in);
    return cursor_error(&in, "record");
}
