/* The keys of the annotation screen: from one function, through the calls that the user follows. */
#pragma once

#include "tui/annotate.h"
#include "tui/annotate_listing.h"

/* What lasts from one function to the next. */
struct annotate_session {
    struct terminal *terminal;
    struct annotate_source source; /* with the latest weights */
    struct listing_style style;
    uint64_t refreshed_ms;
    struct error *failure; /* of a refresh; it ends the session */
};

/* Runs until the user leaves the function. An error is that it cannot be annotated. */
MUST_USE struct error *annotate_browse(struct annotate_session *session, const struct function *function);
