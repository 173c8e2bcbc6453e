/* A flame graph of a report's paths, as a screen that zooms. */
#pragma once

#include "tui/terminal.h"
#include "view/report/paths.h"

struct flame_subject {
    const struct path_set *paths;
    const struct report_plan *plan; /* that they were collected under; its filter applies */
    const struct event *event;

    const char *zoom;                /* how the paths were narrowed, for the title; may be NULL */
    const struct function *selected; /* its widest frame is selected at the start; may be NULL */

    /* Runs the annotation screen. May be NULL. */
    struct error *(*annotate)(void *context, struct terminal *terminal, const struct site *site,
                              const struct event *event);
    void *annotate_context;

    /* For a live profile; may be NULL. It gets each key that the screen has no use for, and PRESS_TIMEOUT several times
     * a second. It returns whether it has changed the subject, whose former paths and texts it may have freed. */
    bool (*refresh)(void *context, int key);
    void *refresh_context;
    const char *note; /* for the end of the title; may be NULL */
};

/* Runs until the user leaves. An error is that there is nothing to draw. */
MUST_USE struct error *flame_screen_run(struct terminal *terminal, const struct flame_subject *subject);
