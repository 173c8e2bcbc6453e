/* The keys that --sort can name. Each is one row of a table, which says how its value is found, ordered and shown. */
#pragma once

#include "base/output.h"
#include "view/report/site.h"

enum {
    MAX_SORT_KEYS = 16
};

/* What is counted once: a sample, or one of its branches. */
struct observation {
    const struct sample *sample;
    const packed_u64 *branch; /* from, to and flags; NULL for a whole sample */
};

/* All that a key may make its value from. */
struct key_source {
    struct profile *profile;
    const struct site *site;
    const char *last_comm;
    union map_value captured;
};

/* The value of one key in one entry. */
struct cell {
    struct cell_identity {
        const void *object;
        uint64_t number;
    } identity;             /* entries with equal identities in all cells are one entry */
    union map_value detail; /* for display only; the entry's earliest sample decides it */
};

/* How the cells of a key are ordered and shown. Several keys may share it. */
struct cell_format {
    int (*compare)(const struct cell *a, const struct cell *b);
    size_t (*width)(const struct cell *cell); /* that it asks of its column; NULL if the heading's is enough */
    void (*print)(const struct cell *cell, size_t width, struct output *out);
};

struct sort_key {
    const char *name;
    const char *heading;

    /* What the key needs from an observation, beyond its place. It runs for each one, on any thread. May be NULL. */
    union map_value (*capture)(const struct observation *observation);
    struct cell (*identify)(const struct key_source *source);
    const struct cell_format *format;
    bool needs_branches;
};

struct sort_order {
    const struct sort_key *keys[MAX_SORT_KEYS];
    size_t count;
};

/* From a list such as "comm,sym". NULL gives the default order, and a leading '+' adds to that. */
MUST_USE struct error *sort_order_parse(struct sort_order *order, const char *text, bool counts_branches);
