/* What a table in perf's form would lead its reader to misjudge. */
#pragma once

#include "view/diff/table.h"

#define RENAMED_FILE_ADVICE "program or library has another name in each recording: compare its functions with -s sym"

/* A table with verdicts needs none, and gets none. The paths are those of its recordings. */
void diff_remark(const struct diff_table *table, const char *const *paths, const struct notifier *notifier);
