/* The parts of a recording's header, as bytes. */
#pragma once

#include "base/output.h"
#include "perfdata/features.h"

/* The smallest published size of an attribute that holds every field that some event uses. */
uint32_t smallest_attr_size(const struct recording *recording);

void encode_attr(struct output *out, const struct event *event, uint32_t size);

/* Appends a feature's section, or returns false if the recording has none. Events, groups, build ids, the command line
 * and sample times always come from their parsed form. Any other feature that was read is copied as it was stored,
 * or from the other byte order rebuilt, which leaves out BPF programs and unknown features.
 * Those that describe how records are stored are left out too. */
bool encode_feature(struct output *out, const struct recording *recording, unsigned feature);
