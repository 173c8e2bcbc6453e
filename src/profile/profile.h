/* A recording opened for analysis. It is read once, by profile_walk, profile_aggregate or profile_render. */
#pragma once

#include "perfdata/reader.h"
#include "profile/sample.h"
#include "trace/options.h"

/* How stacks that hold Python frames are seen. */
enum python_view {
    PYTHON_FOLDED, /* without the interpreter's dispatch frames; a sample in one counts for its caller */
    PYTHON_AS_RECORDED,
    PYTHON_HIDDEN /* as if no Python frames had been recorded */
};

struct profile_options {
    struct reader_options input; /* its notifier also hears of progress */
    struct search_options search;
    struct trace_options trace;
    enum python_view python;
    bool is_frugal;         /* one worker, who takes the least CPU time */
    bool without_hindsight; /* see timeline_forgo_hindsight */

    /* The input is a pipe from sear's recorder, which is in time order. The profile may be read again and again: each
     * reading takes what has come, and waits for nothing. Spaces do not last from one to the next. */
    bool is_live;
};

struct event_totals {
    uint64_t samples, period; /* before any filter */
    uint64_t lost_samples;    /* from LOST_SAMPLES records */
};

/* Complete once the recording has been read. */
struct profile_totals {
    uint64_t records[RECORD_TYPE_LIMIT];          /* by type */
    uint64_t unknown_records;                     /* of a type that sear does not know */
    uint64_t exact_samples;                       /* whose address has no skid */
    uint64_t orphan_samples;                      /* with the id of no event */
    uint64_t lost_records;                        /* the sum of the counts in LOST records */
    uint64_t first_sample_time, last_sample_time; /* in a plain file, known from the start of the walk */
};

MUST_USE struct error *profile_open(const struct profile_options *options, struct profile **out);
void profile_close(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_close)

const struct recording *profile_recording(const struct profile *profile);
const struct timeline *profile_timeline(const struct profile *profile);
const struct profile_totals *profile_totals(const struct profile *profile);
struct event_totals profile_event_totals(const struct profile *profile, const struct event *event);

/* Whether it has a hardware trace, decoded or not. */
bool profile_has_trace(const struct profile *profile);

/* Whether a reading would find more, or the end; and whether one has found the end. */
bool profile_has_news(const struct profile *profile);
bool profile_has_ended(const struct profile *profile);

/* Every worker number is below this. */
unsigned profile_workers(const struct profile *profile);

/* Which samples a view wants, and how much of them. */
struct selection {
    bool with_stacks;        /* without them, a walk may leave the user registers and the stack copy out of a sample */
    bool with_python_stacks; /* with stacks, but only if the recording has Python frames */
    uint32_t max_depth;      /* keep that many frames from the leaf; 0 keeps all */

    /* A stack copy that cannot be unwound by even one frame gives the leaf and [truncated]. Otherwise, as in perf,
     * it gives no frame, and sear warns of it. */
    bool marks_every_stack;

    bool with_guests; /* otherwise, as in perf, samples of virtual machines are left out, and sear warns of it */

    /* May be NULL. It runs on any thread, before the stack is resolved. False drops the sample. */
    bool (*accept)(void *context, unsigned worker, const struct sample *sample);
    void *accept_context;
};

/* Calls `visit` for each sample, on all cores, in no stated order. */
MUST_USE struct error *profile_walk(struct profile *profile, const struct selection *selection,
                                    void (*visit)(void *context, unsigned worker, const struct sample *sample),
                                    void *context);
