/* The header features of a recording that is made on this machine. */
#pragma once

#include "capture/sampling/sampling.h"

/* Fills in the host, the kernel, the processor, the memory, the topology and the PMUs, and the command line,
 * which ends with NULL. The writer takes event descriptions and groups from recording.events.
 * The recording comes from recording_new, and owns all of it. */
void describe_machine(struct recording *recording, const char *version, char *const *command_line);

/* That there are branches to report on, and how the samples' clock now relates to the time of day. */
void describe_sampling(struct recording *recording, const struct sampling_options *options);

/* After describe_machine, and before writer_finish. */
void describe_sample_times(struct recording *recording, uint64_t first, uint64_t last);
