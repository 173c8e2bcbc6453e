/* The report as a screen: entries that fold, with zoom, filter, and a choice of event, order and direction.
 * It makes its own reports from a set of paths, which a live caller may replace at any time. */
#pragma once

#include "tui/dialog.h"
#include "view/report/print.h"
#include "view/report/slice.h"

struct browser;

/* What the user may change on screen. */
struct browser_view {
    const char *sort; /* as for --sort; NULL for the caller's own */
    enum graph_order order;
    bool sums_children, is_hierarchy;
};

/* All of it must outlive the browser. */
struct browser_options {
    const struct print_options *print; /* the widths of columns, and the percent limit */

    /* Fills a zeroed plan: the caller's own, but for that view. NULL if the view cannot be changed. */
    struct error *(*make_plan)(void *context, const struct browser_view *view, struct report_plan *plan);

    /* Runs the annotation screen for a function. NULL if there is none. */
    struct error *(*annotate)(void *context, struct terminal *terminal, const struct site *site,
                              const struct event *event);
    void *context;

    const struct key_help *more_keys; /* that the caller acts on, for the help; or NULL */
    bool is_live;

    /* Stands in for the caller's loop while the flame graph is open: it gets the keys that are left over and the
     * time-outs, and returns whether it has called browser_show. May be NULL. */
    bool (*update)(void *context, struct browser *browser, int key);

    /* Calls path_set_refine on the paths that are shown. It is needed if their plan has RETAIN_ROWS. */
    void (*refine)(void *context, unsigned traits);

    /* Collects paths anew, for a view that needs more than those shown hold. On success it may free the old ones.
     * NULL if that cannot be done, and then such a view is refused. */
    struct error *(*read_again)(void *context, const struct browser_view *view, const struct path_set **paths,
                                const struct report_plan **plan);
};

NEVER_NULL struct browser *browser_new(struct terminal *terminal, const struct browser_options *options);
void browser_free(struct browser *browser);
DEFINE_CLEANUP(struct browser *, browser_free)

/* Shows these paths, which were collected under that plan. Both must stay as they are until the next call, and may
 * be freed just before it. The selection, folds and zoom carry over: they go by the text of the rows. */
void browser_show(struct browser *browser, const struct path_set *paths, const struct report_plan *plan);

/* For the `annotate` callback: the sampled frames of those paths, with all hidden that the zoom or the row leaves out.
 * The paths are the ones shown, or later ones of the same plan. */
struct path_slice browser_frames(const struct browser *browser, const struct path_set *paths);

/* Whether the report has no entry for any event. */
bool browser_is_empty(const struct browser *browser);

/* Text for the end of the title, such as "4000 Hz, paused". It is copied. */
void browser_set_note(struct browser *browser, const char *note);

/* A warning for the status line. It is copied, and the same text is kept only once. */
void browser_warn(struct browser *browser, const char *warning);

enum browser_outcome {
    BROWSER_HANDLED,
    BROWSER_UNHANDLED, /* the key is the caller's; so is a time-out */
    BROWSER_QUIT,
};

/* The caller's loop is: draw, terminal_read, handle. Handling may run a dialog or another screen to its end. */
void browser_draw(struct browser *browser);
enum browser_outcome browser_handle(struct browser *browser, struct press press);
