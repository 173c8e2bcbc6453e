/* The entries of a section as a tree, with a level for each sort key. */
#pragma once

#include "view/report/report.h"

/* Gathers the section's entries under new ones, which take their place in it.
 * The new ones live in the report's arena. The cells that belong to levels below them mean nothing. */
void hierarchy_build(struct report *report, struct report_section *section);
