/* Turns a sample with user registers and a stack copy into one with a whole call chain and neither.
 * Only the registers of `kept_registers`, a part of the sample's mask, stay. */
#pragma once

#include "base/output.h"
#include "perfdata/sample.h"

/* Changes the attribute that the kernel was given into the one that describes the rewritten samples. */
void attr_drop_user_stack(struct perf_event_attr *attr, uint64_t kept_registers);

/* How many entries, context markers included, fit the call chain of that sample's rewritten form. */
size_t unwound_sample_capacity(const struct record *record, const struct sample_fields *sample,
                               uint64_t kept_registers);

/* `sample` is the record as decoded for the kernel's attribute, which has CALLCHAIN, REGS_USER and STACK_USER.
 * The chain takes the place of the kernel's, has its own context markers, and is cut to the capacity. */
void encode_unwound_sample(struct output *out, const struct record *record, const struct sample_fields *sample,
                           uint64_t kept_registers, const uint64_t *chain, size_t chain_size);
