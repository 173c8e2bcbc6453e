/* What the files that implement browser.h share. */
#pragma once

#include "tui/browser.h"
#include "tui/list.h"
#include "tui/outline.h"
#include "view/report/slice.h"

enum zoom_kind {
    ZOOM_COMM,
    ZOOM_THREAD,
    ZOOM_MODULE,
    ZOOM_FUNCTION,
    ZOOM_KIND_COUNT,
};

struct zoom {
    enum zoom_kind kind;
    char *name;
    uint32_t tid;
    struct bookmark selection; /* to go back to */
};

struct browser {
    struct terminal *terminal;
    struct browser_options options;
    struct column_style style;

    /* What the user has chosen. The zooms are in the order of their making, one of each kind at most. */
    struct browser_view view;
    char *sort; /* what the view's points at */
    struct zoom zooms[ZOOM_KIND_COUNT];
    size_t zoom_count;
    struct prompt filter;
    bool is_typing;
    double percent_limit, threshold;
    uint32_t event; /* the index of one in the section that is shown */
    struct map unfolded;
    struct bookmark selection;    /* zeroed while the user has not left the first row */
    const struct node *annotated; /* the row whose annotation is open, or NULL */

    /* The caller's. */
    const struct path_set *paths;
    const struct report_plan *collected;

    /* What is made of them. The plan is a copy of the view's, with the zoom and the limit applied. */
    struct report_plan view_plan, plan;
    struct filter zoom_filter;
    struct path_slice slice;
    struct report report;
    const struct report_section *section; /* NULL if there is none */
    struct outline outline;
    struct list list;

    char *note;
    const char *message; /* the answer to the last key, or NULL */
    char *truncation;    /* the warning of truncated stacks, or NULL */
    VEC(char *) warnings;
    size_t warnings_read, tip;
};

/* Builds the report again, after a change of zoom or limit. */
void browser_rebuild(struct browser *browser);

/* Leaves all as it was on failure. */
MUST_USE struct error *browser_change_view(struct browser *browser, struct browser_view view);

void browser_show_section(struct browser *browser, size_t index);

/* Lists the rows again, and selects that one, or else its nearest ancestor in view, or else the first. */
void browser_relist(struct browser *browser, const struct node *selected);

/* NULL if there are no rows. */
struct node *browser_selected(const struct browser *browser);

/* Notes the selected row, for the next report. */
void browser_remember_selection(struct browser *browser);

/* Such as "command make, library libc.so.6"; empty without a zoom. The caller frees it. */
char *browser_describe_zoom(const struct browser *browser);

struct backdrop browser_backdrop(struct browser *browser);

/* Zooms into what the selected row has of that kind, or out if there is such a zoom. */
void browser_toggle_zoom(struct browser *browser, enum zoom_kind kind);
void browser_toggle_kernel_zoom(struct browser *browser);
void browser_zoom_out(struct browser *browser, size_t index);

/* The cell under that sort key which all the samples of a row share, or NULL. */
const struct cell *browser_shared_cell(const struct browser *browser, const struct node *node, size_t key);

/* The name of what the selected row has of that kind, or NULL. */
const char *browser_zoom_target(const struct browser *browser, enum zoom_kind kind);

/* The zoom_count if there is none. */
size_t browser_find_zoom(const struct browser *browser, enum zoom_kind kind);

/* "command", "library" and so on. */
const char *zoom_kind_name(enum zoom_kind kind);
