/* The sampled functions of a recording, the hottest first, with the weights that their annotations need. */
#pragma once

#include "view/annotate/annotation.h"
#include "view/filter.h"

enum event_grouping {
    GROUPING_AS_RECORDED,
    GROUPING_NONE,
    GROUPING_FORCED /* all events side by side, unless the recording has groups of its own */
};

struct hot_function {
    const struct function *function;
    const struct hot_section *section;
    struct annotation_weights weights; /* of its own frames */
    uint64_t period, other_period;     /* in the first column, and in the rest */
};

/* Events that are shown side by side. */
struct hot_section {
    const char *title; /* "cycles", or "anon group { cycles, instructions }" */
    const struct event *first_event;
    VEC(struct annotation_column) columns;
    VEC(struct frame_hits) frames; /* of every function in the list */
};

struct hot_list {
    VEC(struct hot_section) sections;
    VEC(struct hot_function) functions; /* a section after another */
    struct arena arena;

    /* The wanted file with most samples outside any function, or NULL; and their share of all samples. */
    const struct module *least_named;
    double unnamed_percent;
};

struct hot_list_options {
    const struct filter *filter; /* of CPUs and modules only; the modules leave the totals as they are */
    enum event_grouping grouping;
    bool skips_empty_events;
};

/* Reads the recording. The list must be freed even after a failure. */
MUST_USE struct error *hot_list_collect(struct hot_list *list, struct profile *profile,
                                        const struct hot_list_options *options);

/* Fit for CLEANUP(hot_list_free) on a zeroed list. */
void hot_list_free(struct hot_list *list);

struct annotation_weights hot_section_weights(const struct hot_section *section);

/* Its share of the period of its section's first event. */
double hot_function_percent(const struct hot_function *hot);
