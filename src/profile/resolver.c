#include "profile/resolver.h"

#include <stdio.h>

#include "perfdata/marks.h"
#include "profile/internal.h"

struct resolver *resolver_new(struct profile *profile, unsigned worker)
{
    struct resolver *resolver = xcalloc(1, sizeof *resolver);
    resolver->profile = profile;
    resolver->index = &profile->index;
    resolver->worker = worker;
    resolver->sample.resolver = resolver;
    resolver->sample.stack = resolver->stack;
    resolver->sample.addresses = resolver->addresses;
    resolver_begin_round(resolver);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    vec_free(&resolver->totals);
    error_free(resolver->error);
    if (resolver->unwinder)
        unwinder_free(resolver->unwinder);
    free(resolver);
}

void resolver_begin_round(struct resolver *resolver)
{
    vec_resize(&resolver->totals, resolver->index->recording->events.count);
    resolver->moment = (struct moment){0};
    resolver->is_unwound = timeline_is_unwound(resolver->index->timeline);
    memset(resolver->threads, 0, sizeof resolver->threads);
}

void resolver_fail(struct resolver *resolver, struct error *error, uint64_t position)
{
    if (resolver->error && resolver->error_position <= position) {
        error_free(error);
        return;
    }
    error_free(resolver->error);
    resolver->error = error_at_record(error, position);
    resolver->error_position = position;
}

const struct cached_frame *resolver_add_frame(struct resolver *resolver, struct cached_frame *slot,
                                              struct cached_frame wanted)
{
    uint8_t cpumode = (uint8_t)(wanted.role >> 2);
    bool is_return = wanted.role >> 1 & 1;
    const struct mapping *mapping = space_find(wanted.space, wanted.address);
    if (cpumode == PERF_RECORD_MISC_KERNEL && is_truncation_mark(wanted.address)) {
        struct module *truncation = timeline_truncation(resolver->index->timeline);
        wanted.frame = profile_frame(resolver->profile, truncation, wanted.address, cpumode, false);
    } else if (mapping) {
        uint64_t offset = mapping_offset(mapping, wanted.address);
        wanted.frame = profile_frame(resolver->profile, mapping->module, offset, cpumode, is_return);
    } else {
        wanted.frame = profile_frame(resolver->profile, NULL, wanted.address, cpumode, false);
    }
    wanted.id = wanted.frame->id;
    *slot = wanted;
    return slot;
}

const struct frame *sample_frame_at(const struct sample *sample, uint64_t address)
{
    bool is_user = space_find(sample->thread.space, address);
    bool is_kernel = !is_user && (space_find(sample->thread.kernel_space, address) || address >> 63);
    uint8_t cpumode = is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    return resolver_frame(sample->resolver, resolver_space(sample->resolver, cpumode), address, cpumode, false)->frame;
}

static void look_up_thread(struct resolver *resolver, struct cached_thread *slot, int32_t pid, int32_t tid)
{
    *slot =
        (struct cached_thread){pid, tid, timeline_thread(resolver->index->timeline, pid, tid, resolver->moment.number)};
    if (slot->state.comm && slot->state.last_comm)
        return;
    char placeholder[sizeof ":-2147483648"];
    snprintf(placeholder, sizeof placeholder, ":%d", tid);
    slot->state.comm = profile_intern_text(resolver->profile, placeholder);
    if (!slot->state.last_comm)
        slot->state.last_comm = slot->state.comm;
}

static void find_thread(struct resolver *resolver, struct instant instant)
{
    struct moment *moment = &resolver->moment;
    if (UNLIKELY(instant_before(instant, moment->since) || !instant_before(instant, moment->until)))
        *moment = index_moment(resolver->index, instant);
    int32_t pid = resolver->sample.fields.pid, tid = resolver->sample.fields.tid;
    struct cached_thread *slot = &resolver->threads[(uint32_t)tid % CACHED_THREADS];
    if (UNLIKELY(slot->tid != tid || slot->pid != pid || moment->number < slot->state.since ||
                 moment->number >= slot->state.until))
        look_up_thread(resolver, slot, pid, tid);
    resolver->sample.thread = slot->state;
}

static inline void deliver(struct resolver *resolver, const struct visitor *visitor)
{
    struct sample *sample = &resolver->sample;
    const struct selection *selection = visitor->selection;
    struct event_totals *totals = &resolver->totals.items[sample->event->index];
    totals->samples++;
    totals->period += sample->fields.period;
    sample->depth = sample->unwound_from = 0;
    if (selection->accept && !selection->accept(selection->accept_context, resolver->worker, sample))
        return;
    if (selection->with_stacks)
        resolver_find_stack(resolver, selection->max_depth);
    visitor->visit(visitor->context, resolver->worker, sample);
}

static void deliver_counters(struct resolver *resolver, const struct chunk *chunk, const struct visitor *visitor)
{
    struct sample *sample = &resolver->sample;
    const struct event *sampler = sample->event;
    size_t first = map_get(&chunk->advances_by_position, sample->position).number - 1;
    for (size_t i = 0; i < sample->fields.counter_count; i++) {
        struct counter_value counter = sample_counter(sampler, &sample->fields, i);
        const struct event *member = recording_event_by_id(resolver->index->recording, counter.id);
        sample->event = member || sample->fields.counter_count > 1 ? member : sampler;
        sample->fields.id = counter.id;
        sample->fields.period = chunk->advances.items[first + i];
        if (sample->event && sample->fields.period)
            deliver(resolver, visitor);
    }
}

void resolver_visit(struct resolver *resolver, const struct chunk *chunk, size_t offset, const struct visitor *visitor)
{
    struct sample *sample = &resolver->sample;
    sample->record = record_at(chunk->block.bytes + offset);
    sample->position = chunk->block.position + offset;
    sample->event = record_event(resolver->index->recording, &sample->record);
    if (UNLIKELY(!sample->event))
        return;
    struct error *error = sample_decode(sample->event, &sample->record, &sample->fields);
    if (UNLIKELY(error)) {
        resolver_fail(resolver, error, sample->position);
        return;
    }
    find_thread(resolver,
                (struct instant){index_order_time(resolver->index, chunk, sample->fields.time), sample->position});
    uint8_t cpumode = sample->fields.cpumode;
    sample->leaf =
        resolver_frame(resolver, resolver_space(resolver, cpumode), sample->fields.ip, cpumode, false)->frame;
    /* In a pipe, a sample's event may have been described only after the index had passed the sample. */
    if (UNLIKELY(sample->fields.counter_count) && map_get(&chunk->advances_by_position, sample->position).number)
        deliver_counters(resolver, chunk, visitor);
    else
        deliver(resolver, visitor);
}
