#include "capture/counting/probes.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/probes/probe_stream.h"

struct probe_tally {
    struct event_list probes; /* copies, each in no group */
    struct probe_stream *stream;
    struct map meters; /* by probe and thread; under thread 0, one for hits whose ancestor is unknown */
    uint64_t opened_at;
    const struct notifier *notifier;
};

bool probe_tally_takes(const struct counting_options *options, size_t event)
{
    const struct event_spec *spec = &options->events->events.items[event];
    bool inherits = spec->overrides.inherit.is_set ? spec->overrides.inherit.value != 0 : !options->no_inherit;
    return spec->probe && inherits && (options->target->kind != TARGET_CPUS || options->per_thread);
}

static uint64_t key_of(size_t probe, int32_t tid)
{
    return (uint64_t)probe << 32 | (uint32_t)tid;
}

static void add_probe(struct probe_tally *tally, struct counting *counting, const struct counting_options *options,
                      size_t event)
{
    struct event_spec copy = options->events->events.items[event];
    copy.leader = copy.first_alike = tally->probes.events.count;
    copy.group_size = 1;
    copy.has_rate = copy.reads_group = false;
    copy.overrides = (struct event_overrides){.inherit = {true, 1}};
    if (options->all_user || options->all_kernel)
        copy.attr.exclude_kernel = options->all_user;
    vec_push(&tally->probes.events, copy);
    vec_foreach (meter, &counting->meters) {
        if (meter->event != event)
            continue;
        map_set_pointer(&tally->meters, key_of(copy.leader, meter->tid), meter);
        map_set_pointer(&tally->meters, key_of(copy.leader, 0), meter);
    }
}

struct error *probe_tally_open(struct counting *counting, const struct counting_options *options, int32_t command_pid,
                               bool starts_on_exec, struct probe_tally **out)
{
    struct probe_tally found = {.opened_at = monotonic_ns(), .notifier = options->events->options.notifier};
    for (size_t event = 0; event < options->events->events.count; event++)
        if (probe_tally_takes(options, event))
            add_probe(&found, counting, options, event);
    if (!found.probes.events.count)
        return NULL;
    struct probe_tally *tally = *out = xmemdup(&found, sizeof found);
    if (options->target->kind == TARGET_CPUS)
        return error_hint(
            error_new("cannot count '%s' for each thread of the machine", found.probes.events.items->name),
            "Leave out --per-thread, or name processes with -p.");
    return probe_stream_open(&(struct probe_stream_options){&tally->probes, options->target, command_pid,
                                                            .starts_off = !starts_on_exec, .notifier = tally->notifier},
                             &tally->stream);
}

void probe_tally_close(struct probe_tally *tally)
{
    if (!tally)
        return;
    uint64_t lost = tally->stream ? probe_stream_lost(tally->stream) : 0;
    if (lost)
        notify_warning(tally->notifier, "the counts of probes may be too low: the kernel dropped %" PRIu64 " records",
                       lost);
    probe_stream_closep(&tally->stream);
    event_list_free(&tally->probes);
    map_free(&tally->meters);
    free(tally);
}

void probe_tally_switch(const struct probe_tally *tally, const char *event_name, bool is_on)
{
    if (tally)
        probe_stream_switch(tally->stream, event_name, is_on);
}

static void count_hit(void *context, const struct probe_hit *hit)
{
    const struct probe_tally *tally = context;
    struct meter *meter = map_get(&tally->meters, key_of(hit->event, hit->ancestor)).pointer;
    if (!meter)
        meter = map_get(&tally->meters, key_of(hit->event, 0)).pointer;
    meter->value++;
}

void probe_tally_read(struct probe_tally *tally)
{
    if (!tally)
        return;
    probe_stream_drain(tally->stream, &(struct probe_listener){count_hit, .context = tally});
    uint64_t elapsed = monotonic_ns() - tally->opened_at;
    map_foreach (entry, &tally->meters) {
        struct meter *meter = entry->value.pointer;
        meter->enabled_ns = meter->running_ns = elapsed;
    }
}
