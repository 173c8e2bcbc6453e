#include "cli/losses.h"

#include <inttypes.h>

#include "cli/console.h"

void warn_of_losses(const struct profile *profile)
{
    const struct profile_totals *totals = profile_totals(profile);
    if (totals->lost_records)
        console_say("the kernel lost %" PRIu64 " records while recording; a lower -F or a larger -m avoids that",
                    totals->lost_records);
    vec_foreach (event, &profile_recording(profile)->events) {
        struct event_totals of_event = profile_event_totals(profile, *event);
        double lost = (double)of_event.lost_samples;
        if (of_event.lost_samples)
            console_say("%" PRIu64 " samples of '%s' (%.2f%%) were lost while recording", of_event.lost_samples,
                        (*event)->name, 100 * lost / (lost + (double)of_event.samples));
    }
}
