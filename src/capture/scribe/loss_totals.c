#include "capture/scribe/loss_totals.h"

#include "perfdata/encode.h"

void loss_totals_write(struct loss_totals *totals, const struct counters *counters, const struct recording *recording,
                       uint64_t time, struct output *out)
{
    vec_resize(&totals->by_counter, counters->all.count);
    for (size_t i = 0; i < counters->all.count; i++) {
        const struct counter *counter = &counters->all.items[i];
        uint64_t lost = counter_read_lost(counter), told = totals->by_counter.items[i];
        if (lost <= told)
            continue;
        const struct event *event = recording->events.items[counter->event];
        encode_lost_samples(out, lost - told, &(struct trailer){.attr = &event->attr, .time = time, .id = counter->id});
        totals->by_counter.items[i] = lost;
        totals->sum += lost - told;
    }
}

void loss_add_untold(const struct counters *counters, ring_set *rings, struct batch *batch)
{
    if (counters_count_losses(counters))
        return;
    uint64_t time = 0;
    vec_foreach (entry, &batch->entries)
        time = max_u64(time, entry->time);
    const struct event *first = counters->recording->events.items[0];
    vec_foreach (ring, rings) {
        const struct lost_record lost = {first->ids.count ? first->ids.items[0] : 0, ring_take_untold_losses(ring)};
        if (!lost.count)
            continue;
        vec_push(&batch->entries, (struct batch_entry){time, batch->bytes.size, first});
        encode_lost(&batch->bytes, &lost, &(struct trailer){&first->attr, time, lost.id, (uint32_t)ring->cpu});
    }
}
