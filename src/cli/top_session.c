#include "cli/top_session.h"

#include "base/clock.h"
#include "cli/console.h"
#include "cli/report_plan.h"
#include "perfdata/stream.h"

/* What an update leaves of the samples before it, as in perf. */
#define DECAY (7.0 / 8)

/* Any samples have come after this long: the recorder hands them over four times a second. */
enum {
    DELIVERY_MS = 500
};

static struct error *open_profile(struct top_session *session)
{
    struct profile_options options = session->settings->report.input.profile;
    CLEANUP(stream_free) struct stream stream = stream_from_pipe(session->recorder.records);
    TRY(stream_fill(&stream, 1));
    session->has_ended = !stream_size(&stream);
    if (session->has_ended)
        return NULL;
    options.is_live = true;
    options.python = input_python_view(&session->settings->report.input);
    options.input.opened = &stream;
    options.input.notifier = options.search.notifier = console_notifier(false);
    return profile_open(&options, &session->profile);
}

struct error *top_session_open(struct top_session *session)
{
    struct top_settings *settings = session->settings;
    console_end_progress();
    TRY(input_check_search(&settings->report.input.profile.search));
    TRY(top_recorder_start(&session->recorder, &settings->record));
    session->interval_start_ms = monotonic_ms();
    TRY(open_profile(session));
    session->update_due_ms = monotonic_ms() + min_u64(settings->delay_ms, DELIVERY_MS);
    return session->profile ? report_plan_make(&settings->report, session->profile, &session->plan) : NULL;
}

bool top_session_close(struct top_session *session)
{
    live_paths_free(&session->latest);
    live_paths_free(&session->sums);
    plan_free(&session->plan);
    profile_close(TAKE(session->profile));
    return top_recorder_stop(&session->recorder, session->has_ended);
}

static struct error *take_samples(struct top_session *session)
{
    CLEANUP(path_set_free) struct path_set paths = {0};
    TRY(path_set_collect(&paths, session->profile, &session->plan));
    live_paths_add(&session->sums, &paths);
    vec_foreach (sampled, &paths.sampled_frames)
        if (sampled->frame->cpumode == PERF_RECORD_MISC_KERNEL)
            session->kernel_samples += sampled->amount.samples;
    session->last_arrival_ms = monotonic_ms();
    session->has_ended = profile_has_ended(session->profile);
    return NULL;
}

/* Samples come in batches, so while they flow an interval runs from one batch to another, or its rate would waver. */
static struct top_interval end_interval(struct top_session *session, uint64_t now_ms)
{
    const struct profile_totals *totals = profile_totals(session->profile);
    struct top_interval before = session->counted;
    struct top_interval all = {totals->records[PERF_RECORD_SAMPLE], session->kernel_samples, totals->exact_samples,
                               totals->lost_records};
    uint64_t start_ms = session->interval_start_ms;
    uint64_t end_ms = now_ms - session->last_arrival_ms < DELIVERY_MS ? session->last_arrival_ms : now_ms;
    session->counted = all;
    session->interval_start_ms = max_u64(start_ms, end_ms);
    return (struct top_interval){all.samples - before.samples, all.in_kernel - before.in_kernel,
                                 all.exact - before.exact, all.lost - before.lost,
                                 session->interval_start_ms - start_ms};
}

static void update(struct top_session *session, uint64_t now_ms)
{
    struct top_interval interval = end_interval(session, now_ms);
    struct live_paths sums = session->sums;
    session->sums = live_paths_faded(&sums, session->settings->zeroes ? 0 : DECAY);
    session->update_due_ms = now_ms + session->settings->delay_ms;
    if (session->is_paused) {
        live_paths_free(&sums);
        return;
    }
    live_paths_free(&session->latest);
    session->latest = sums;
    session->interval = interval;
    session->lost = session->counted.lost;
    session->updates++;
}

struct error *top_session_tend(struct top_session *session)
{
    if (session->has_ended)
        return NULL;
    if (profile_has_news(session->profile))
        TRY(take_samples(session));
    uint64_t now_ms = monotonic_ms();
    bool has_fresh_samples = profile_totals(session->profile)->records[PERF_RECORD_SAMPLE] > session->counted.samples;
    if (session->has_ended ? has_fresh_samples : now_ms >= session->update_due_ms)
        update(session, now_ms);
    return NULL;
}

int top_session_patience_ms(const struct top_session *session)
{
    uint64_t now_ms = monotonic_ms();
    return profile_has_news(session->profile) ? 0 : (int)(max_u64(session->update_due_ms, now_ms) - now_ms);
}

void top_session_press(struct top_session *session, int key)
{
    struct top_settings *settings = session->settings;
    bool *state = key == 'p'   ? &session->is_paused
                  : key == 'z' ? &settings->zeroes
                  : key == 'K' ? &settings->hidden.kernel
                  : key == 'U' ? &settings->hidden.user
                               : NULL;
    if (!state)
        return;
    *state = !*state;
    session->updates++;
}

struct path_set top_session_paths(const struct top_session *session)
{
    struct path_set paths = live_paths_copy(&session->latest, session->settings->hidden);
    paths.sites.profile = session->profile; /* even before the first sample */
    return paths;
}

uint64_t top_interval_rate(const struct top_interval *interval)
{
    return interval->length_ms ? interval->samples * 1000 / interval->length_ms : 0;
}

void top_session_write_states(const struct top_session *session, struct output *out)
{
    const struct top_settings *settings = session->settings;
    output_printf(out, "%s%s%s%s", session->is_paused ? ", paused" : "", settings->zeroes ? ", zeroing" : "",
                  settings->hidden.kernel ? ", no kernel" : "", settings->hidden.user ? ", no user" : "");
}
