/* What a report leaves out, said on standard error. */
#pragma once

#include "view/report/report.h"

/* `is_empty` says that the report has no entries. The path names the recording. */
void report_warn_of_gaps(const struct path_set *paths, const struct report_plan *plan, bool is_empty, const char *path);
