/* Build ids and the files that have them, in the layout of `perf buildid-list`. */
#pragma once

#include "base/output.h"
#include "profile/profile.h"

/* The recording's table, by path. With `only_hit`, and where there is no table, it reads the samples, and lists each
 * file that one was taken in. The id of such a file is blank if the recording does not have it. */
MUST_USE struct error *buildid_list_write(struct profile *profile, bool only_hit, struct output *out);

/* The running kernel and its modules, with their addresses. */
void buildid_list_write_kernel_maps(struct output *out);

/* A line that holds nothing else. */
void buildid_write(const struct build_id *id, struct output *out);
