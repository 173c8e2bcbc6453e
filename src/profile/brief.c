#include "profile/brief.h"

#include "profile/internal.h"
#include "profile/resolver.h"

const struct frame *brief_frame(const struct profile *profile, uint32_t id)
{
    return frame_table_frame(&profile->frames, id);
}

static inline uint64_t word_at(const struct record *record, size_t offset)
{
    return *(const packed_u64 *)(record->bytes + offset);
}

/* All but the leaf, whose key it returns. That has no role if the sample cannot be brief. */
static inline struct known_frame begin_brief(struct resolver *resolver, const struct timed_record *timed,
                                             struct brief *restrict brief)
{
    const struct record record = record_at(timed->bytes);
    const struct event *event = record_event(resolver->index->recording, &record);
    uint8_t cpumode = record_cpumode(&record);
    if (UNLIKELY(record.type != PERF_RECORD_SAMPLE || !event || !event_may_be_brief(event) ||
                 record.size < event->layout.fixed_size ||
                 (cpumode != PERF_RECORD_MISC_USER && cpumode != PERF_RECORD_MISC_KERNEL)))
        return (struct known_frame){0};
    const struct sample_layout *layout = &event->layout;
    brief->event = event;
    brief->ip = word_at(&record, layout->ip);
    brief->time = word_at(&record, event->time_offset);
    brief->period = layout->period ? word_at(&record, layout->period) : event->attr.sample_period;
    memcpy(&brief->pid, record.bytes + layout->tid, sizeof brief->pid);
    memcpy(&brief->tid, record.bytes + layout->tid + sizeof brief->pid, sizeof brief->tid);
    brief->cpu = -1;
    if (layout->cpu)
        memcpy(&brief->cpu, record.bytes + layout->cpu, sizeof brief->cpu);
    const struct block *block = &timed->chunk->block;
    struct instant instant = {timed->time, block->position + (size_t)(record.bytes - block->bytes)};
    const struct cached_thread *thread = resolver_find_thread(resolver, instant, brief->pid, brief->tid);
    brief->comm = thread->state.comm;
    struct known_frame key =
        realm_key(cpumode == PERF_RECORD_MISC_USER ? &thread->user : &thread->kernel, brief->ip, false);
    resolver_expect_frame(resolver, key);
    return key;
}

void resolver_make_briefs(struct resolver *resolver, const struct timed_record *records, size_t count,
                          struct brief *briefs)
{
    struct known_frame keys[BRIEF_BATCH_SIZE];
    for (size_t i = 0; i < count; i++)
        keys[i] = begin_brief(resolver, &records[i], &briefs[i]);
    for (size_t i = 0; i < count; i++) {
        const struct known_frame *known = keys[i].role ? resolver_known_frame(resolver, keys[i]) : NULL;
        if (UNLIKELY(!known)) {
            briefs[i].event = NULL;
            continue;
        }
        briefs[i].leaf_id = known->id;
        struct event_totals *totals = &resolver->totals.items[briefs[i].event->index];
        totals->samples++;
        totals->period += briefs[i].period;
    }
}
