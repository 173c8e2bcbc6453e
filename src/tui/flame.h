/* A flame graph of a report's paths, as a screen that zooms. */
#pragma once

#include "tui/terminal.h"
#include "view/report/paths.h"

struct flame_subject {
    const struct path_set *paths;
    const struct report_plan *plan; /* that they were collected under; its filter applies */
    const struct event *event;

    /* The zoom of the report, and its words for the title. Both may be NULL. */
    bool (*accepts)(void *context, const struct path *path);
    const char *zoom;

    const struct function *selected; /* its widest frame is selected at the start; may be NULL */

    /* Runs the annotation screen. May be NULL. */
    struct error *(*annotate)(void *context, struct terminal *terminal, const struct site *site,
                              const struct event *event);
    void *accepts_context, *annotate_context;
};

/* Runs until the user leaves. An error is that there is nothing to draw. */
MUST_USE struct error *flame_screen_run(struct terminal *terminal, const struct flame_subject *subject);
