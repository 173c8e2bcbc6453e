/* The fields of a SAMPLE record as -D prints them. */
#pragma once

#include "base/output.h"
#include "perfdata/sample.h"

/* All that follows "PERF_RECORD_SAMPLE". Of a sample that could not be decoded to its end, only the lists that are
 * whole are printed. */
void dump_sample(struct output *out, const struct recording *recording, const struct event *event,
                 const struct record *record, const struct sample_fields *sample, bool is_whole);

/* A line for each address. */
void dump_call_chain(struct output *out, const packed_u64 *addresses, size_t count);
