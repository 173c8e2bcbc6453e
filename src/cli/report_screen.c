#include "cli/report_screen.h"

#include "cli/console.h"
#include "cli/report_plan.h"
#include "cli/report_warnings.h"
#include "tui/annotate.h"
#include "view/report/slice.h"

struct session {
    struct report_settings *settings;
    struct profile *profile;
    struct report_plan plan;
    struct path_set paths;
};

static void session_free(struct session *session)
{
    path_set_free(&session->paths);
    plan_free(&session->plan);
    profile_closep(&session->profile);
}

static struct error *make_plan(void *context, const struct browser_view *view, struct report_plan *plan)
{
    const struct session *session = context;
    return report_plan_for_view(session->settings, session->profile, view, plan);
}

static struct error *annotate(void *context, struct terminal *terminal, const struct site *site,
                              const struct event *event)
{
    const struct session *session = context;
    const struct annotate_settings *settings = &session->settings->annotate;
    struct annotate_source source = {.options = &settings->options, .style = settings->style};
    return annotate_site_run(terminal, &source, &session->paths, site, event);
}

static struct error *load(struct session *session)
{
    TRY(input_open(&session->settings->input, session->settings->print.is_quiet, &session->profile));
    TRY(report_plan_make(session->settings, session->profile, &session->plan));
    TRY(plan_capture_threads(&session->plan));
    return path_set_collect(&session->paths, session->profile, &session->plan);
}

static void browse(struct session *session, struct terminal *terminal)
{
    const struct report_settings *settings = session->settings;
    struct browser_options options = {&settings->print, make_plan, annotate, session};
    CLEANUP(browser_freep) struct browser *browser = browser_new(terminal, &options);
    browser_show(browser, &session->paths, &session->plan);
    if (!settings->print.is_quiet)
        report_warn_of_gaps(&session->paths, &session->plan, browser_is_empty(browser), input_path(&settings->input));
    do
        browser_draw(browser);
    while (browser_handle(browser, terminal_read(terminal, WAIT_FOREVER)) != BROWSER_QUIT);
}

struct error *report_screen_run(struct report_settings *settings)
{
    CLEANUP(session_free) struct session session = {settings};
    CLEANUP(terminal_closep) struct terminal *terminal = NULL;
    console_hold();
    struct error *error = load(&session);
    console_end_progress();
    if (!error)
        error = terminal_open(&terminal);
    if (!error) {
        console_divert(terminal_notifier(terminal));
        browse(&session, terminal);
    }
    console_divert(NULL);
    return error;
}
