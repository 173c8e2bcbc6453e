/* What a row is about: the whole target, a thread, a CPU, or a part of the machine. */
#pragma once

#include "view/stat/stat.h"

enum {
    PLACE_DEPTH = 4
};

/* It has no padding, so equal places have equal bytes. */
struct stat_place {
    enum stat_grouping kind;
    int path[PLACE_DEPTH]; /* from the outermost part inward, such as socket, die and core; then zeros */
};

/* How perf lays out each kind. */
struct place_layout {
    const char *json_key;
    const char *heading; /* of the columns from the place to the count, in text with -I */
    int width;           /* of the name, in text */
    bool shows_cpu_count;
};

const struct place_layout *stat_place_layout(enum stat_grouping kind);

/* The source is a thread for STAT_PER_THREAD, and otherwise a CPU. Reads sysfs for a part of the machine. */
struct stat_place stat_place_of(enum stat_grouping kind, unsigned cache_level, int source);

/* In the order of the output. */
int stat_place_compare(const struct stat_place *a, const struct stat_place *b);

/* "S0-D0-C3", "CPU2" or "sleep-1234", for the caller to free. Only a thread needs the comm. */
NEVER_NULL char *stat_place_name(const struct stat_place *place, const char *comm);
