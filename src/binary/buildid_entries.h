/* Lists and removes what a build-id cache holds. The directory is never NULL here. */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/error.h"
#include "base/vec.h"

struct buildid_entry {
    struct build_id id;
    const char *link;   /* ".build-id/I/D"; like the folder, relative to the cache and never leading out of it */
    const char *folder; /* "usr/bin/true/ID" */
    const char *path;   /* "/usr/bin/true" or "[vdso]" */
};

/* A zeroed one is empty. */
struct buildid_entries {
    VEC(struct buildid_entry) list; /* by id */
    struct arena arena;
};

/* A cache that does not exist has no entries. Links that lead nowhere, or out of the cache, are passed over. */
void buildid_entries_read(struct buildid_entries *entries, const char *directory);
void buildid_entries_free(struct buildid_entries *entries);

const struct buildid_entry *buildid_entries_find(const struct buildid_entries *entries, const struct build_id *id);

MUST_USE struct error *buildid_entry_remove(const char *directory, const struct buildid_entry *entry);
