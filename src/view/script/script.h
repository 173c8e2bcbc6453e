/* Every sample of a profile as text, in time order and in the layout of `perf script`. */
#pragma once

#include "base/output.h"
#include "view/filter.h"
#include "view/script/fields.h"

enum inlining {
    INLINING_UNWOUND, /* as perf does: only in frames that come from unwinding a stack copy */
    INLINING_NEVER,
    INLINING_ALWAYS
};

enum time_origin {
    TIME_FROM_BOOT,
    TIME_FROM_FIRST_SAMPLE,
    TIME_FROM_PREVIOUS_SAMPLE
};

/* Zeroes and an empty filter give perf's default output. */
struct script_options {
    struct field_choices fields;
    const struct filter *filter;
    uint32_t max_depth; /* of a stack; 0 prints it whole */
    enum inlining inlining;
    enum time_origin time_origin;
    bool nanoseconds;
    bool hide_call_graph;
    bool full_source_path;
    bool show_mmap, show_task, show_switch, show_lost, show_bpf; /* the records that are printed too */
};

/* Reads the profile. Sets *samples to the number that were printed. */
MUST_USE struct error *script_write(struct profile *profile, const struct script_options *options, struct output *out,
                                    uint64_t *samples);
