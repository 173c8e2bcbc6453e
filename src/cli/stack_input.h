/* Turns what the user named into stacks, whether it is a recording, a pprof file or text. */
#pragma once

#include "cli/input.h"
#include "profile/quality.h"
#include "view/export/stacks.h"
#include "view/flame/event_choice.h"
#include "view/page/page.h"

struct stack_request {
    const struct input_settings *input; /* how to name frames; its paths are not looked at */
    const struct filter *filter;        /* may be NULL */
    const char *event;                  /* as in struct flame_source */
    bool quiet;
    struct page *page; /* if not NULL, a single recording fills this and leaves the tree empty */
};

/* Fills a tree, and leaves it unfinished. The quality is judged only of a single recording. */
MUST_USE struct error *stack_input_read_tree(const struct stack_request *request, const char *const *paths,
                                             size_t count, struct flame_tree *tree, struct quality *quality,
                                             bool *is_judged);

/* Fills an empty set with the sum of the inputs. It is an error that they measure different things. The start of a
 * recording that does not know the wall clock is reckoned back from the file's last write. */
MUST_USE struct error *stack_input_read_set(const struct stack_request *request, const char *const *paths, size_t count,
                                            struct stack_detail detail, struct stack_set *set);
