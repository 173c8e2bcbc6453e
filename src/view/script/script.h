/* Every sample of a profile as text, in time order and in the layout of `perf script`. */
#pragma once

#include "base/output.h"
#include "view/dump.h"
#include "view/filter.h"
#include "view/script/fields.h"

enum script_inlining {
    INLINING_UNWOUND, /* as perf does: only in frames that come from unwinding a stack copy */
    INLINING_NEVER,
    INLINING_ALWAYS
};

enum time_origin {
    TIME_FROM_BOOT,
    TIME_FROM_FIRST_SAMPLE,
    TIME_FROM_PREVIOUS_SAMPLE
};

/* perf prints no more frames of a stack unless it is asked to. */
#define USUAL_STACK_DEPTH 127

/* The records that are printed besides samples. */
struct shown_records {
    bool mmap, task, context_switch, lost, namespaces, cgroup, round, bpf, text_poke, trace_errors;
};

struct path_options {
    bool full_source;
    bool of_kernel;           /* the files of the kernel and its modules, and not their names */
    const char *kernel_image; /* or NULL */
};

/* Zeroes, an empty filter and an empty list give perf's default output. */
struct script_options {
    struct field_choices fields;
    const struct filter *filter;
    uint32_t max_depth; /* of a stack; 0 stands for USUAL_STACK_DEPTH, or for no limit where sear unwound it */
    const struct name_list *last_functions; /* a stack ends at the first of these */
    enum script_inlining inlining;
    enum time_origin time_origin;
    bool nanoseconds;
    bool hide_call_graph;
    bool pads_modules; /* before the field callindent */
    struct path_options paths;
    struct shown_records shown;
    struct dump *dump;  /* of the same recording, or NULL: each line comes after the dump of its record */
    bool in_file_order; /* and not by time */
};

struct script_tally {
    uint64_t samples;    /* that were printed */
    uint64_t cut_stacks; /* at USUAL_STACK_DEPTH */
};

/* Reads the profile. */
MUST_USE struct error *script_write(struct profile *profile, const struct script_options *options, struct output *out,
                                    struct script_tally *tally);
