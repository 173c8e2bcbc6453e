/* Ties a recording to the very binaries that ran, by their build ids. The timeline is a live one. */
#pragma once

#include "base/output.h"
#include "timeline/timeline.h"

/* Appends a BUILD_ID record for each module from number *announced on, and moves *announced past them.
 * Written before each flush, they keep the ids in a recording whose recorder is killed. */
void build_ids_announce(const struct timeline *timeline, size_t *announced, struct output *records);

struct build_ids_options {
    /* Whether a sample or a frame lay in the module. NULL takes every module. */
    bool (*was_hit)(void *context, const struct module *module);
    void *context;
    const char *cache_directory; /* such as ~/.debug; NULL makes no copies */
    bool only_lost;              /* no copy of what is still to be found where it was */
    const char *debuginfod_urls; /* whence to download into the cache what is not here; may be NULL */
    const struct notifier *notifier;
};

/* Adds the modules that were hit to recording.build_ids, for writer_finish, and keeps a copy of each in the cache.
 * A copy that cannot be made is a warning. */
void build_ids_collect(const struct timeline *timeline, const struct build_ids_options *options,
                       struct recording *recording);
