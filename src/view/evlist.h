/* The events of a recording, in the layout of `perf evlist`. */
#pragma once

#include "base/output.h"
#include "perfdata/recording.h"

struct evlist_options {
    bool attributes; /* every field that is set, and so the frequency too */
    bool frequency;
    bool groups; /* a line for each group, and names only */
    bool trace_fields;
};

void evlist_write(const struct recording *recording, const struct evlist_options *options, struct output *out);
