/* `sear top --stdio`: a table on standard output at each update. */
#pragma once

#include "cli/top_session.h"

/* Returns on 'q' from standard input, on SIGINT, SIGTERM or SIGHUP, and when the session ends. */
MUST_USE struct error *top_table_run(struct top_session *session);
