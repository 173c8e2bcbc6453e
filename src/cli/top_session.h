/* What both faces of `sear top` run on: the recorder, the live profile, and the sums as of the last update. */
#pragma once

#include "cli/top_options.h"
#include "cli/top_recorder.h"

/* The samples between two updates, before any filter. */
struct top_interval {
    uint64_t samples, in_kernel, exact, lost;
    uint64_t length_ms;
};

/* Set `settings` and zero the rest. */
struct top_session {
    struct top_settings *settings;
    struct top_recorder recorder;
    struct profile *profile;
    struct report_plan plan;
    bool has_ended; /* the recorder has closed its pipe */
    bool is_paused; /* `latest` stays as it is, though sampling goes on */

    struct live_paths latest;
    struct top_interval interval; /* that ended with `latest` */
    uint64_t lost;                /* in all */
    uint64_t updates;             /* how often `latest`, or the way to show it, has changed */

    /* Private. */
    struct live_paths sums;
    uint64_t kernel_samples;
    struct top_interval counted; /* from the start to the last update */
    uint64_t update_due_ms, interval_start_ms, last_arrival_ms;
};

/* If the recorder fails to start, there is no error and no profile: top_session_close tells of it. */
MUST_USE struct error *top_session_open(struct top_session *session);

/* Returns false if the recorder failed, which the user has then been told. */
bool top_session_close(struct top_session *session);

/* Takes the samples that have come, and makes an update if one is due, or if they were the last. Waits for nothing. */
MUST_USE struct error *top_session_tend(struct top_session *session);

/* How long it may go untended if no samples come. */
int top_session_patience_ms(const struct top_session *session);

/* Acts on 'p', 'z', 'K' and 'U'. */
void top_session_press(struct top_session *session, int key);

/* What is to be shown of `latest`. */
struct path_set top_session_paths(const struct top_session *session);

/* Samples per second. */
uint64_t top_interval_rate(const struct top_interval *interval);

/* Appends such as ", paused" for each state that the keys or their options have set. */
void top_session_write_states(const struct top_session *session, struct output *out);
