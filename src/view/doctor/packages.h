/* Which package of the distribution holds the symbols that were stripped from a file. It runs no program. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

enum package_system {
    PACKAGES_UNKNOWN,
    PACKAGES_DPKG,
    PACKAGES_RPM
};

struct packages {
    enum package_system system;
    const char *debuginfod;    /* the distribution's server, or NULL */
    const char *debug_archive; /* the apt source of -dbgsym packages, or NULL */

    /* Private. */
    const char *root;
    struct arena arena;
};

/* Learns of the system that is installed under that folder; "" is this one. */
struct packages packages_open(const char *root);

/* Fit for CLEANUP(packages_close). */
void packages_close(struct packages *packages);

/* Sets each of `found` to the debug package for that path, by dpkg's file lists, or leaves it NULL.
 * A path may be NULL. The names live as long as `packages`. */
void packages_find_debug(struct packages *packages, const char *const *paths, size_t count, const char **found);
