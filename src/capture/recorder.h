/* Samples a command, running tasks or whole CPUs into a perf.data file. */
#pragma once

#include "capture/cpu_time.h"
#include "capture/sampling/sampling.h"
#include "capture/scribe/rotation.h"
#include "capture/timetable.h"
#include "capture/trace/aux_plan.h"
#include "capture/waiting/samples.h"

/* An option that speaks of the events before it. */
struct event_qualifier {
    enum {
        QUALIFIER_CGROUPS,
        QUALIFIER_FILTER
    } kind;
    const char *text;        /* NULL for the filter that drops the recorder's own hits */
    size_t arguments_before; /* of -e */
};

struct recorder_options {
    const char *path;
    struct rotation_options rotation;
    VEC(const char *) events; /* each as given to -e */
    VEC(struct event_qualifier) qualifiers;
    const char *cputype, *vendor_folder; /* as event_parse_options has them */
    struct timetable timetable;
    const char *control; /* as control_open takes it */
    bool is_verbose;
    bool no_python;
    struct target_options target;
    struct sampling_options sampling;
    struct aux_options aux;
    int compression_level; /* of zstd; 0 for none */
    bool no_build_ids, all_build_ids;
    const char *build_id_cache;  /* the folder that gets a copy of each sampled binary, or NULL */
    bool caches_only_lost;       /* no copy of what is still to be found where it was */
    const char *debuginfod_urls; /* to complete that folder from, as binary/debuginfod.h takes them */
    char *const *command;        /* ends with NULL; may be NULL or empty where there is a target */
    char *const *command_line;   /* sear's own, for the file's header; ends with NULL */
    const char *version;         /* sear's */
    const struct notifier *notifier;
};

struct python_tally {
    uint64_t stacks;      /* that pass through Python code */
    uint64_t torn, unfit; /* of those: some frames changed while they were read, or had moved on by then */
};

struct recorder_summary {
    uint64_t samples, lost_samples, throttlings;
    uint64_t stacks, whole_stacks; /* of those that were unwound */
    struct python_tally python;
    struct waiting_totals waiting;
    uint64_t trace_bytes, trace_gaps; /* of a hardware trace */
    bool has_trace;
    uint64_t file_size;
    bool reached_size_limit;
    bool always_had_room;     /* so a larger ring would have saved no sample */
    bool misses_kernel;       /* this user may not sample it */
    struct cpu_time cpu_time; /* of the command or the tasks, where the kernel is missed */
    int status;               /* the command's as a shell gives it; 0 if there was none, or if the recorder ended it */
};

/* Returns when the command or the tasks have ended, or on SIGINT, SIGTERM or SIGHUP.
 * A failure to start leaves the path and its ".old" as they were. */
MUST_USE struct error *recorder_run(const struct recorder_options *options, struct recorder_summary *summary);
