/* The annotation screen: a function's instructions and source with their share of the samples. */
#pragma once

#include "tui/terminal.h"
#include "view/annotate/style.h"
#include "view/report/paths.h"

/* Where the functions and their samples come from. */
struct annotate_source {
    struct profile *profile;
    const struct annotation_options *options;
    struct annotation_style style; /* at the start */
    struct annotation_weights weights;

    /* For a live profile; may be NULL. It is called every `refresh_ms`, and may replace the weights. */
    struct error *(*refresh)(void *context, struct annotation_weights *weights);
    void *context;
    int refresh_ms;
};

/* Runs until the user leaves. With no function, the user chooses among those that have samples, hottest first.
 * An error is that the given function cannot be annotated, or that of a refresh. Others are shown on the screen. */
MUST_USE struct error *annotate_screen_run(struct terminal *terminal, const struct annotate_source *source,
                                           const struct function *function);

/* The same for the function of a site in a report. The weights are those of that event in the paths, and the source
 * needs no profile and no weights. */
MUST_USE struct error *annotate_site_run(struct terminal *terminal, const struct annotate_source *source,
                                         const struct path_set *paths, const struct site *site,
                                         const struct event *event);
