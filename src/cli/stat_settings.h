/* What the command line and the configuration ask of `stat`. */
#pragma once

#include "capture/counting/run.h"
#include "cli/options.h"
#include "view/stat/stat.h"

/* -e, -G and --filter, whose order matters: the last two refer to the events before them. */
struct event_word {
    enum {
        WORD_EVENTS,
        WORD_CGROUPS,
        WORD_FILTER
    } kind;
    const char *text;
};

struct stat_settings {
    VEC(struct event_word) event_words;
    struct event_parse_options parsing;
    int detail;
    bool no_events;

    struct target_options target;
    struct counting_options counters;
    struct counting_schedule schedule;
    const char *control;
    uint64_t run_count; /* 0 is for ever */
    const char *pre_command, *post_command;
    bool syncs;

    struct stat_style style;
    enum choice big_numbers;
    bool json, summary;
    const char *output;
    uint64_t log_fd;
    bool appends, quiet;
    int verbosity;
};
