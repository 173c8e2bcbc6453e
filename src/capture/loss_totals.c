#include "capture/loss_totals.h"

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
