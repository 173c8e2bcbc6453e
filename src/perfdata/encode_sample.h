/* Turns a sample with user registers and a stack copy into one with a whole call chain and neither. */
#pragma once

#include "base/output.h"
#include "perfdata/sample.h"

/* Changes the attribute that the kernel was given into the one that describes the rewritten samples. */
void attr_drop_user_stack(struct perf_event_attr *attr);

/* How many entries, context markers included, fit the call chain of that sample's rewritten form. */
size_t unwound_sample_capacity(const struct record *record, const struct sample_fields *sample);

/* `sample` is the record as decoded for the kernel's attribute, which has CALLCHAIN, REGS_USER and STACK_USER.
 * The chain takes the place of the kernel's, has its own context markers, and is cut to the capacity. */
void encode_unwound_sample(struct output *out, const struct record *record, const struct sample_fields *sample,
                           const uint64_t *chain, size_t chain_size);
