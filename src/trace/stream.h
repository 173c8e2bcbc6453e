/* Makes a recording with a hardware trace read as one that holds the trace's samples instead. */
#pragma once

#include "binary/locate.h"
#include "perfdata/reader.h"
#include "trace/options.h"

/* Call it before the first reader_next. If the recording has a trace that sear decodes, the recording gains the
 * trace's events, and the reader hands out all records in time order: see reader_divert. A trace of another kind is
 * named to the notifier, which also hears of errors in the trace. What the search options point at must outlive the
 * reader. */
MUST_USE struct error *trace_decode_in(struct reader *reader, const struct trace_options *options,
                                       const struct search_options *search, const struct notifier *notifier);
