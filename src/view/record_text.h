/* A record that is not a sample, in the words that perf has for it. */
#pragma once

#include "base/output.h"
#include "events/tracepoint_format.h"
#include "perfdata/record.h"

/* Appends "PERF_RECORD_TYPE", what the record holds, and a newline. A type with nothing to tell, and a record too
 * short for its type, get the name alone. Control characters in names are disarmed. */
void record_text(struct output *out, const struct record *record);

/* The same, with the name of the kernel function that a TEXT_POKE record changes. */
void record_text_naming(struct output *out, const struct record *record, const struct kernel_namer *namer);

/* The parts of that text: the first is "PERF_RECORD_TYPE", and the second lacks the last newline.
 * The second appends nothing if it fails. `namer` may be NULL. */
void record_text_name(struct output *out, uint32_t type);
MUST_USE struct error *record_text_details(struct output *out, const struct record *record,
                                           const struct kernel_namer *namer);

/* The line that `script` prints for an AUXTRACE_ERROR record. It starts with a blank. */
void trace_error_text(struct output *out, const struct record *record);
