#include "view/stats.h"

#include <inttypes.h>

#include "base/disarmed.h"
#include "perfdata/features.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"

static struct event_stats *stats_of(struct stats *stats, const struct event *event)
{
    if (UNLIKELY(event->index >= stats->events.count))
        vec_resize(&stats->events, (size_t)event->index + 1);
    return &stats->events.items[event->index];
}

static size_t add_counters(struct stats *stats, const struct event *event, const struct sample_fields *sample,
                           uint64_t weight)
{
    size_t advanced = 0;
    for (size_t i = 0; i < sample->counter_count; i++) {
        struct counter_value counter = sample_counter(event, sample, i);
        const struct event *member = recording_event_by_id(stats->recording, counter.id);
        if (!member || map_get(&stats->counter_values, counter.id).number == counter.value)
            continue;
        map_set_number(&stats->counter_values, counter.id, counter.value);
        stats_of(stats, member)->samples += weight;
        advanced++;
    }
    return advanced;
}

static size_t add_sample(struct stats *stats, const struct event *event, const struct record *record)
{
    bool has_counters = event->attr.sample_type & PERF_SAMPLE_READ && event->attr.read_format & PERF_FORMAT_ID;
    bool counts_branches = stats->is_for_dump && features_has(stats->recording->features, FEATURE_BRANCH_STACK);
    uint64_t weight = 1;
    if (has_counters || counts_branches) {
        struct sample_fields sample;
        CLEANUP(error_freep) struct error *damage = sample_decode(event, record, &sample);
        if (damage)
            return 0;
        if (counts_branches)
            weight = sample.branch_count;
        if (has_counters)
            return add_counters(stats, event, &sample, weight);
    }
    stats_of(stats, event)->samples += weight;
    return 1;
}

static void add_lost_samples(struct event_stats *counts, const struct record *record)
{
    struct lost_record lost;
    CLEANUP(error_freep) struct error *damage = decode_lost(record, &lost);
    if (!damage)
        *(record->misc & MISC_LOST_SAMPLES_BPF ? &counts->filtered_samples : &counts->lost_samples) += lost.count;
}

size_t stats_add(struct stats *stats, const struct record *record)
{
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    stats->records[is_sample || record_type_name(record->type) ? record->type : 0]++;
    if (!is_sample && record->type != PERF_RECORD_LOST_SAMPLES)
        return 0;
    const struct event *event = record_event(stats->recording, record);
    if (event && is_sample)
        return add_sample(stats, event, record);
    if (event && !stats->is_for_dump)
        add_lost_samples(stats_of(stats, event), record);
    return 0;
}

/* With its share, unless the total is 0. */
static void print_count(struct output *out, const char *name, uint64_t count, uint64_t total)
{
    output_printf(out, "%20s events: %10" PRIu64, name, count);
    if (total)
        output_printf(out, "  (%4.1f%%)", 100.0 * (double)count / (double)total);
    output_char(out, '\n');
}

static void print_event(struct output *out, const struct event *event, struct event_stats counts, bool skip_empty)
{
    if (skip_empty && !counts.samples && !counts.lost_samples && !counts.filtered_samples)
        return;
    output_disarmed(out, event->name);
    output_text(out, " stats:\n");
    if (counts.samples)
        print_count(out, "SAMPLE", counts.samples, 0);
    if (counts.lost_samples)
        print_count(out, "LOST_SAMPLES", counts.lost_samples, 0);
    if (counts.filtered_samples)
        print_count(out, "LOST_SAMPLES (BPF)", counts.filtered_samples, 0);
}

static bool is_newer_than_perf(uint32_t type)
{
    return type == RECORD_CALLCHAIN_DEFERRED || type > RECORD_FINISHED_INIT;
}

void stats_print(const struct stats *stats, bool skip_empty, struct output *out)
{
    uint64_t total = 0;
    for (uint32_t type = 0; type < RECORD_TYPE_LIMIT; type++)
        total += stats->records[type];
    output_text(out, "\nAggregated stats:");
    if (features_has(stats->recording->features, FEATURE_AUXTRACE))
        output_text(out, " (excludes AUX area (e.g. instruction trace) decoded / synthesized events)");
    output_char(out, '\n');
    if (total || !skip_empty)
        print_count(out, "TOTAL", total, 0);
    for (uint32_t type = 1; type < RECORD_TYPE_LIMIT; type++)
        if (stats->records[type] || (!skip_empty && record_type_name(type) && !is_newer_than_perf(type)))
            print_count(out, record_type_name(type), stats->records[type], total);
    if (stats->records[0])
        print_count(out, "UNKNOWN", stats->records[0], total);
    vec_foreach (event, &stats->recording->events) {
        size_t index = (*event)->index;
        print_event(out, *event, index < stats->events.count ? stats->events.items[index] : (struct event_stats){0},
                    skip_empty);
    }
}

void stats_free(struct stats *stats)
{
    vec_free(&stats->events);
    map_free(&stats->counter_values);
}

struct error *stats_write(struct reader *reader, bool skip_empty, struct output *out)
{
    CLEANUP(stats_free) struct stats stats = {.recording = reader_recording(reader)};
    for (;;) {
        CLEANUP(block_release) struct block block = {0};
        TRY(reader_next(reader, &block));
        if (!block.size)
            break;
        for (size_t done = 0; done < block.size;) {
            struct record record = record_at(block.bytes + done);
            stats_add(&stats, &record);
            done += record.size;
        }
    }
    stats_print(&stats, skip_empty, out);
    return NULL;
}
