/* Samples a command, running tasks or whole CPUs into a perf.data file. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum call_graph {
    CALL_GRAPH_NONE,
    CALL_GRAPH_BEST, /* unwinding for a command or tasks, frame pointers for whole CPUs */
    CALL_GRAPH_FRAME_POINTERS,
    CALL_GRAPH_DWARF
};

/* What to observe. With nothing set it is the command; otherwise a command only sets the duration. */
struct target_options {
    const char *pids, *tids; /* "12,34" */
    const char *cpus;        /* "0,2-3" */
    bool all_cpus;
};

/* Zero means the default, in every field. */
struct sampling_options {
    uint64_t frequency, period;
    bool strict_frequency; /* fail rather than lower it to the kernel's limit */
    enum call_graph call_graph;
    uint32_t stack_size; /* of the copy, for unwinding */
    uint16_t max_stack;  /* frames of the kernel's own chain */
    bool raw_stacks;     /* store the copies, and do not unwind */
    uint64_t ring_pages; /* a power of two */
    bool no_inherit;
    bool all_user, all_kernel;
    bool switch_events;
    uint64_t extra_fields; /* PERF_SAMPLE_* */
};

struct recorder_options {
    const char *path;
    VEC(const char *) events; /* each as given to -e */
    struct target_options target;
    struct sampling_options sampling;
    bool no_build_ids, no_build_id_cache;
    char *const *command;      /* ends with NULL; may be NULL or empty where there is a target */
    char *const *command_line; /* sear's own, for the file's header; ends with NULL */
    const char *version;       /* sear's */
    const struct notifier *notifier;
};

struct recorder_summary {
    uint64_t samples, lost_samples;
    uint64_t stacks, whole_stacks; /* of those that were unwound */
    uint64_t file_size;
    int status; /* the command's as a shell gives it; 0 if there was none, or if the recorder ended it */
};

/* Returns when the command or the tasks have ended, or on SIGINT, SIGTERM or SIGHUP.
 * A failure to start leaves the path and its ".old" as they were. */
MUST_USE struct error *recorder_run(const struct recorder_options *options, struct recorder_summary *summary);
