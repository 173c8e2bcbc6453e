#include "cli/report_screen.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/host.h"
#include "cli/console.h"
#include "cli/report_plan.h"
#include "cli/report_warnings.h"
#include "tui/annotate.h"
#include "view/report/slice.h"

enum {
    LARGEST_BLOCK_FROM_HEAP = 32 << 20
};

/* One pass over the recording. */
struct reading {
    struct profile *profile;
    struct report_plan plan;
    struct path_set paths;
};

struct session {
    struct report_settings *settings;
    struct reading *reading;
    struct browser *browser;
};

static void reading_free(struct reading *reading)
{
    path_set_free(&reading->paths);
    plan_free(&reading->plan);
    profile_closep(&reading->profile);
    free(reading);
}
DEFINE_CLEANUP(struct reading *, reading_free)

/* The view is NULL at first. A failure leaves the last reading in place. */
static struct error *load(struct session *session, const struct browser_view *view)
{
    struct report_settings *settings = session->settings;
    CLEANUP(reading_freep) struct reading *reading = xcalloc(1, sizeof *reading);
    TRY(input_open(&settings->input, settings->print.is_quiet, &reading->profile));
    TRY(view ? report_plan_for_view(settings, reading->profile, view, &reading->plan)
             : report_plan_make(settings, reading->profile, &reading->plan));
    TRY(plan_capture_for_browsing(&reading->plan));
    TRY(path_set_collect(&reading->paths, reading->profile, &reading->plan));
    reading_freep(&session->reading);
    session->reading = TAKE(reading);
    return NULL;
}

static struct error *read_again(void *context, const struct browser_view *view, const struct path_set **paths,
                                const struct report_plan **plan)
{
    struct session *session = context;
    TRY(load(session, view));
    *paths = &session->reading->paths;
    *plan = &session->reading->plan;
    return NULL;
}

static void refine(void *context, unsigned traits)
{
    struct reading *reading = ((struct session *)context)->reading;
    path_set_refine(&reading->paths, &reading->plan, traits);
}

static struct error *make_plan(void *context, const struct browser_view *view, struct report_plan *plan)
{
    const struct session *session = context;
    return report_plan_for_view(session->settings, session->reading->profile, view, plan);
}

static struct error *annotate(void *context, struct terminal *terminal, const struct site *site,
                              const struct event *event)
{
    const struct session *session = context;
    const struct annotate_settings *settings = &session->settings->annotate;
    struct annotate_source source = {.options = &settings->options, .style = settings->style};
    CLEANUP(path_slice_free) struct path_slice frames = browser_frames(session->browser, &session->reading->paths);
    return annotate_site_run(terminal, &source, &frames.set, site, event);
}

static void browse(struct session *session, struct terminal *terminal)
{
    const struct report_settings *settings = session->settings;
    const char *path = input_path(&settings->input);
    struct stat file;
    bool is_file = !text_equals(path, "-") && stat(path, &file) == 0 && !S_ISFIFO(file.st_mode);
    struct browser_options options = {&settings->print, make_plan,        annotate,
                                      session,          .refine = refine, .read_again = is_file ? read_again : NULL};
    CLEANUP(browser_freep) struct browser *browser = browser_new(terminal, &options);
    session->browser = browser;
    /* Many keys replace a large report by another. Fresh pages from the kernel would take longer than the summing. */
    host_tune_heap(LARGEST_BLOCK_FROM_HEAP, INT_MAX);
    browser_show(browser, &session->reading->paths, &session->reading->plan);
    if (!settings->print.is_quiet)
        report_warn_of_gaps(&session->reading->paths, &session->reading->plan, browser_is_empty(browser), path);
    do
        browser_draw(browser);
    while (browser_handle(browser, terminal_read(terminal, WAIT_FOREVER)) != BROWSER_QUIT);
}

struct error *report_screen_run(struct report_settings *settings)
{
    struct session session = {settings};
    CLEANUP(terminal_closep) struct terminal *terminal = NULL;
    console_hold();
    struct error *error = load(&session, NULL);
    console_end_progress();
    if (!error)
        error = terminal_open(&terminal);
    if (!error) {
        console_divert(terminal_notifier(terminal));
        browse(&session, terminal);
    }
    console_divert(NULL);
    reading_freep(&session.reading);
    return error;
}
