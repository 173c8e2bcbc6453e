/* What the ordinary records of a recording tell its decoders. It answers the questions of trace/decoder.h. */
#pragma once

#include "binary/locate.h"
#include "trace/contents.h"

struct trace_context;

/* Also sets the setup's clock. The contents and the options must outlive it. */
MUST_USE struct error *trace_context_new(const struct trace_contents *contents, const struct search_options *search,
                                         struct trace_setup *setup, struct trace_context **out);
void trace_context_free(struct trace_context *context);

/* How many of the ordinary records precede a timeless buffer: those before its thread's exit, or else all. */
size_t trace_context_anchor(const struct trace_context *context, const struct trace_buffer *buffer);
