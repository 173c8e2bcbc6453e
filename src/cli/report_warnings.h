/* What a report leaves out, said on standard error. */
#pragma once

#include "view/report/report.h"

/* The path names the recording. */
void report_warn_of_gaps(const struct report *report, const char *path);
