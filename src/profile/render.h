/* Turns the records of a profile into text, in time order. Each core renders a span of time into its own buffer,
 * and the buffers are written in turn, so the text does not depend on the number of cores. */
#pragma once

#include "base/output.h"
#include "profile/brief.h"
#include "profile/profile.h"

/* A record that is not a sample. It is valid during the call that it is passed to. */
struct other_record {
    struct record record;
    uint64_t position;
    const struct event *event;   /* NULL for a record that only tools write */
    struct sample_fields fields; /* from its trailer */
    uint64_t moment;             /* for timeline_thread: the first at which the record has had its effect */
};

struct rendering {
    struct selection selection;

    /* Both run on any thread, and append to `text`. Within one span, a worker sees its records in order. */
    void (*sample)(void *context, unsigned worker, const struct sample *sample, struct output *text);
    void (*other)(void *context, unsigned worker, const struct other_record *other, struct output *text); /* or NULL */

    uint32_t only_other_type; /* or 0 for all */

    /* Where it takes them for every event that may have them, some samples come here in place of `sample`: a few of
     * one event at a time. */
    bool (*takes_briefs)(void *context, const struct event *event);
    void (*briefs)(void *context, unsigned worker, const struct brief *samples, size_t count, struct output *text);
    void *context;

    /* For text that depends on what came before, such as the time since the last sample: one worker sees it all. */
    bool is_sequential;

    bool in_file_order; /* time stamps are ignored, for threads' names and mappings too */
};

/* Stops early, with its error, when `out` fails. */
MUST_USE struct error *profile_render(struct profile *profile, const struct rendering *rendering, struct output *out);
