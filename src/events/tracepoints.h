/* The running kernel's tracepoints, as tracefs lists them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct tracepoint {
    const char *system, *name;
};

/* A zeroed list is empty. */
struct tracepoint_list {
    bool keeps_kernel_order; /* rather than that of the names */
    const char *root;        /* where tracefs is mounted */
    VEC(struct tracepoint) tracepoints;
    struct arena arena;
};

/* Where tracefs is: TRACEFS_PATH, its usual places, or any mount of it. The caller frees the path.
 * The error tells an unmounted tracefs (ENOENT) from one that this user may not read (EACCES), and what to do. */
MUST_USE struct error *tracefs_find(char **root);

/* Fills an empty list with those that match both globs, ordered by system and then by name. Finding none is no error.
 */
MUST_USE struct error *tracepoints_find(struct tracepoint_list *list, const char *system_glob, const char *name_glob);

/* The config of a PERF_TYPE_TRACEPOINT event. */
MUST_USE struct error *tracepoint_read_id(const struct tracepoint_list *list, const struct tracepoint *tracepoint,
                                          uint64_t *id);

/* Fit for CLEANUP(tracepoint_list_free). */
void tracepoint_list_free(struct tracepoint_list *list);
