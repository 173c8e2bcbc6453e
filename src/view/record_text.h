/* A record that is not a sample, in the words that perf has for it. */
#pragma once

#include "base/output.h"
#include "perfdata/record.h"

/* Appends "PERF_RECORD_TYPE", what the record holds, and a newline. A type with nothing to tell, and a record too
 * short for its type, get the name alone. Control characters in names are disarmed. */
void record_text(struct output *out, const struct record *record);
