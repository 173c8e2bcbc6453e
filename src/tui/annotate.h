/* The annotation screen: a function's instructions and source with their share of the samples. */
#pragma once

#include "tui/terminal.h"
#include "view/annotate/hot_list.h"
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

/* Runs until the user leaves. An error is that the function cannot be annotated, or that of a refresh. */
MUST_USE struct error *annotate_screen_run(struct terminal *terminal, const struct annotate_source *source,
                                           const struct function *function);

/* The same for the function of a site in a report. The weights are those of that event in the paths, and the source
 * needs no profile and no weights. */
MUST_USE struct error *annotate_site_run(struct terminal *terminal, const struct annotate_source *source,
                                         const struct path_set *paths, const struct site *site,
                                         const struct event *event);

/* Lets the user choose among the functions until they leave. The source needs no weights. Errors go on the screen. */
void annotate_choice_run(struct terminal *terminal, const struct annotate_source *source, const struct hot_list *hot);
