/* Counts the probes that must follow a target's heirs. No counter of the kernel can (see family.h), so their meters
 * have no descriptor, and are summed from single hits. The last three functions accept NULL. */
#pragma once

#include "capture/counting/counting.h"

/* Whether that event is counted here. */
bool probe_tally_takes(const struct counting_options *options, size_t event);

/* Call it once the meters are complete. Gives NULL if it takes no event. */
MUST_USE struct error *probe_tally_open(struct counting *counting, const struct counting_options *options,
                                        int32_t command_pid, bool starts_on_exec, struct probe_tally **out);

/* Warns if hits were lost. */
void probe_tally_close(struct probe_tally *tally);

/* As counting_switch. */
void probe_tally_switch(const struct probe_tally *tally, const char *event_name, bool is_on);

/* Brings its meters up to date. Due every PROBE_DRAIN_INTERVAL_MS. */
void probe_tally_read(struct probe_tally *tally);
