#include "cli/top_screen.h"

#include <inttypes.h>

#include "cli/console.h"
#include "cli/report_plan.h"
#include "tui/annotate.h"
#include "tui/browser.h"
#include "view/annotate/path_weights.h"
#include "view/report/slice.h"

enum {
    LOOK_MS = 100 /* how often a screen looks for an update */
};

static const struct key_help top_keys[] = {
    {"p", "Pause or resume the updates"},
    {"z", "Only the samples since the last update, or fading sums"},
    {"K U", "Hide or show samples in the kernel, in user code"},
    {0},
};

struct top_screen {
    struct top_session *session;
    struct terminal *terminal;
    struct browser *browser;
    struct error *error; /* of the session, met while any screen was open */

    struct path_set paths; /* that the browser shows */
    uint64_t updates;      /* of the session, when they were taken */
};

static void tend(void *context)
{
    struct top_screen *screen = context;
    if (!screen->error)
        screen->error = top_session_tend(screen->session);
    if (screen->error || screen->session->has_ended)
        terminal_end(screen->terminal);
}

static struct error *make_plan(void *context, const struct browser_view *view, struct report_plan *plan)
{
    const struct top_session *session = ((struct top_screen *)context)->session;
    return report_plan_for_view(&session->settings->report, session->profile, view, plan);
}

/* An annotation takes its own updates, since the browser under it still holds the paths that it was opened from. */
struct live_annotation {
    const struct top_session *session;
    const struct browser *browser;
    const struct event *event;
    uint64_t updates;
    struct path_weights store;
};

static struct error *reweigh(void *context, struct annotation_weights *weights)
{
    struct live_annotation *live = context;
    if (live->updates == live->session->updates)
        return NULL;
    live->updates = live->session->updates;
    CLEANUP(path_set_free) struct path_set paths = top_session_paths(live->session);
    CLEANUP(path_slice_free) struct path_slice frames = browser_frames(live->browser, &paths);
    *weights = path_weights_gather(&live->store, &frames.set, live->event);
    return NULL;
}

static struct error *annotate(void *context, struct terminal *terminal, const struct site *site,
                              const struct event *event)
{
    const struct top_screen *screen = context;
    const struct annotate_settings *settings = &screen->session->settings->annotate;
    struct live_annotation live = {screen->session, screen->browser, event, screen->updates};
    const struct annotate_source source = {
        .options = &settings->options,
        .style = settings->style,
        .refresh = reweigh,
        .context = &live,
        .refresh_ms = LOOK_MS,
    };
    CLEANUP(path_slice_free) struct path_slice frames = browser_frames(screen->browser, &screen->paths);
    struct error *error = annotate_site_run(terminal, &source, &frames.set, site, event);
    path_weights_free(&live.store);
    return error;
}

static void show_update(struct top_screen *screen, struct browser *browser)
{
    const struct top_session *session = screen->session;
    path_set_free(&screen->paths);
    screen->paths = top_session_paths(session);
    screen->updates = session->updates;
    browser_show(browser, &screen->paths, &session->plan);

    CLEANUP(output_free) struct output note = {0};
    output_printf(&note, "%" PRIu64 "/s, %" PRIu64 " lost", top_interval_rate(&session->interval), session->lost);
    top_session_write_states(session, &note);
    browser_set_note(browser, output_string(&note));
}

static bool update(void *context, struct browser *browser, int key)
{
    struct top_screen *screen = context;
    top_session_press(screen->session, key);
    bool is_outdated = screen->updates != screen->session->updates;
    if (is_outdated)
        show_update(screen, browser);
    return is_outdated;
}

static void browse(struct top_screen *screen)
{
    const struct browser_options options = {
        .print = &screen->session->settings->report.print,
        .make_plan = make_plan,
        .annotate = annotate,
        .context = screen,
        .more_keys = top_keys,
        .is_live = true,
        .update = update,
    };
    CLEANUP(browser_freep) struct browser *browser = browser_new(screen->terminal, &options);
    screen->browser = browser;
    show_update(screen, browser);
    for (;;) {
        browser_draw(browser);
        struct press press = terminal_read(screen->terminal, LOOK_MS);
        enum browser_outcome outcome = browser_handle(browser, press);
        if (outcome == BROWSER_QUIT)
            return;
        update(screen, browser, outcome == BROWSER_UNHANDLED ? press.key : PRESS_TIMEOUT);
    }
}

struct error *top_screen_run(struct top_session *session)
{
    struct top_screen screen = {session};
    TRY(plan_capture_threads(&session->plan));
    TRY(terminal_open(&screen.terminal));
    console_divert(terminal_notifier(screen.terminal));
    top_recorder_relay_messages(&session->recorder);
    terminal_watch(screen.terminal, tend, &screen);
    browse(&screen);
    console_divert(NULL);
    terminal_close(screen.terminal);
    path_set_free(&screen.paths);
    return screen.error;
}
