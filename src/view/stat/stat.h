/* The output of `stat`: raw readings in; scaled, summed and derived figures out, in perf's layouts. */
#pragma once

#include "base/output.h"
#include "events/event_list.h"

enum stat_format {
    STAT_TEXT,
    STAT_CSV,
    STAT_JSON
};

/* What a row sums over. */
enum stat_grouping {
    STAT_WHOLE,
    STAT_PER_CPU, /* -A */
    STAT_PER_CORE,
    STAT_PER_CACHE,
    STAT_PER_CLUSTER,
    STAT_PER_DIE,
    STAT_PER_SOCKET,
    STAT_PER_NODE,
    STAT_PER_THREAD
};

struct stat_style {
    enum stat_format format;
    const char *separator; /* of STAT_CSV */
    enum stat_grouping grouping;
    unsigned cache_level;   /* of STAT_PER_CACHE; 0 is the highest */
    bool no_big_numbers;    /* --no-big-num; otherwise digits are grouped as the environment's locale has it */
    bool no_scale;          /* --no-scale */
    bool no_merge;          /* --no-merge */
    bool hybrid_merge;      /* --hybrid-merge */
    bool interval_clear;    /* --interval-clear */
    bool after_intervals;   /* -I with --summary */
    bool no_summary_column; /* --no-csv-summary */
    bool table;             /* --table */
    bool repeated;          /* -r with more than one run */
    bool is_colored;        /* ratios that are cause for concern, on a terminal */
};

/* A row of the output before any merging: an event, in one cgroup. */
struct stat_event {
    const struct event_spec *spec;
    const char *cgroup; /* NULL without -G; "" for an event that -G left without one */
};

/* One counter: an event on a CPU, in a thread, or both. The figures are totals since the start of the run.
 * An event without a reading is <not counted>. An event that the tool measures, such as duration_time, has one
 * reading, with `enabled` and `running` equal and not zero. */
struct stat_reading {
    size_t event;     /* an index into the events */
    int cpu;          /* -1 for any */
    int tid;          /* -1 for any */
    const char *comm; /* needed for STAT_PER_THREAD only */
    bool not_supported;
    uint64_t value, enabled, running;

    /* For a thread's counter on one kind of core of a hybrid processor: how long the thread ran on that kind.
     * Without it, that is estimated from the same event on the other kinds. */
    bool has_residence;
    uint64_t residence;
};

/* Everything at one moment. Within a run, a counter keeps its place among the readings; new ones go last. */
struct stat_snapshot {
    const struct stat_reading *readings;
    size_t reading_count;
    uint64_t elapsed_ns; /* since the start of the run */
    bool has_usage;      /* a command has ended, and the next two are known */
    uint64_t user_ns, system_ns;
};

enum stat_subject {
    STAT_OF_COMMAND,   /* the text is its words, joined by blanks */
    STAT_OF_PROCESSES, /* the argument of -p */
    STAT_OF_THREADS,   /* the argument of -t */
    STAT_OF_CPUS,      /* the argument of -C */
    STAT_OF_WHOLE_SYSTEM
};

/* What it points to must outlive the view. */
struct stat_setup {
    struct stat_style style;
    const struct stat_event *events;
    size_t event_count;
    enum stat_subject subject;
    const char *subject_text;
};

struct stat_view;

NEVER_NULL struct stat_view *stat_view_new(const struct stat_setup *setup);
void stat_view_free(struct stat_view *view);
DEFINE_CLEANUP(struct stat_view *, stat_view_free)

/* Prints what was counted since the last call, or since the start. The caller flushes. */
void stat_view_print_interval(struct stat_view *view, const struct stat_snapshot *snapshot, struct output *out);

/* Takes the final readings of a run. */
void stat_view_add_run(struct stat_view *view, const struct stat_snapshot *snapshot);

/* Prints the mean of the runs added since the last call, with title and footer. With -I, only for --summary. */
void stat_view_print_runs(struct stat_view *view, struct output *out);
