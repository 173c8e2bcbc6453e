/* `sear top` on a terminal: the report's screens, fed with each update. */
#pragma once

#include "cli/top_session.h"

/* Returns when the user leaves, and when the session ends. */
MUST_USE struct error *top_screen_run(struct top_session *session);
