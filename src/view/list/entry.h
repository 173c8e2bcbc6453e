/* One thing that can be given to -e, as `list` shows it. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct list_entry {
    const char *name;
    const char *type; /* "Software event" */

    /* Each of these may be NULL. */
    const char *alias;
    const char *pmu;
    const char *topic;
    const char *scale_unit; /* "2.3e-10Joules" */
    const char *summary, *description;
    const char *encoding;

    bool is_deprecated;
};

/* A zeroed one is empty. */
struct list_entries {
    VEC(struct list_entry) entries;
    struct arena arena;
};

static inline void list_entries_sort_from(struct list_entries *list, size_t first,
                                          int (*compare)(const void *, const void *))
{
    if (list->entries.count > first)
        qsort(list->entries.items + first, list->entries.count - first, sizeof(struct list_entry), compare);
}

/* Fit for CLEANUP(list_entries_free). */
static inline void list_entries_free(struct list_entries *list)
{
    vec_free(&list->entries);
    arena_free(&list->arena);
}
