/* Stacks that come from a fleet's store: --from and the options that go with it. */
#pragma once

#include "cli/stack_input.h"
#include "cli/store_options.h"

struct fleet_settings {
    struct store_settings store; /* its URL is NULL unless --from was given */
    const char *since, *until;
};

/* They go with store_options. */
extern const struct option_spec fleet_options[];

static inline bool fleet_is_source(const struct fleet_settings *settings)
{
    return settings->store.server.url != NULL;
}

/* Refuses the other options without --from. */
MUST_USE struct error *fleet_check(const struct fleet_settings *settings);

/* Fills a tree, and leaves it unfinished. Of the request, only the event can apply; the rest is refused. */
MUST_USE struct error *fleet_read_tree(const struct fleet_settings *settings, const struct stack_request *request,
                                       struct flame_tree *tree);

/* Says which pieces are meant, and nothing of where they are. */
const char *fleet_title(const struct fleet_settings *settings, struct arena *strings);

void fleet_settings_free(struct fleet_settings *settings);
