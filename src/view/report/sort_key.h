/* The keys that --sort and --fields can name. Each is one row of a table in keys/, which says how its value is found,
 * ordered and shown. */
#pragma once

#include "base/output.h"
#include "view/report/site.h"

enum {
    MAX_SORT_KEYS = 128
};

/* What the user has said about keys. */
struct key_options {
    bool counts_branches;
    bool is_memory_mode;
    bool with_nanoseconds;
    bool with_full_paths;
    bool is_raw_trace;
    bool has_narrow_modules; /* unknown code does not widen the column of modules */
    uint64_t time_quantum;   /* in nanoseconds; 0 for the default */
    const char *parent;      /* a regular expression; NULL for the default */
};

/* Compared as bytes. */
struct key_value {
    const void *object;
    uint64_t number;
};

static inline bool key_value_equals(struct key_value a, struct key_value b)
{
    return a.object == b.object && a.number == b.number;
}

/* What is counted once: a sample, or one of its branches. */
struct observation {
    const struct sample *sample;
    const packed_u64 *branch; /* from, to and flags; NULL for a whole sample */
    const struct sort_order *order;
    const struct sort_key *key;
    unsigned worker;
    bool callers_come_first; /* in the report's call chains */
};

/* All that a key may make its value from. */
struct key_source {
    const struct sort_order *order;
    const struct sort_key *key;
    const struct site *site;
    const char *last_comm;
    struct key_value captured;
};

/* The value of one key in one entry. */
struct cell {
    struct key_value identity; /* entries with equal identities in all cells are one entry */
    struct key_value detail;   /* for display only; the entry's earliest sample decides it */
    uint64_t sum, samples;     /* under KEY_SUMS: of the captured numbers of the entry's own samples */
    char level;                /* of a place: 'k' for the kernel, and so on */
    char origin;               /* of a place under --verbose: where its name came from */
};

/* How the cells of a key are ordered and shown. Several keys may share it. */
struct cell_format {
    int (*compare)(const struct cell *a, const struct cell *b);
    size_t (*width)(const struct cell *cell); /* that it asks of its column; NULL if the heading's is enough */
    void (*print)(const struct cell *cell, size_t width, struct output *out);
    bool is_right_aligned;
};

enum key_trait {
    KEY_NEEDS_BRANCHES = 1 << 0,
    KEY_NEEDS_MEMORY_MODE = 1 << 1,
    KEY_NEEDS_STACKS = 1 << 2,
    KEY_NEEDS_FRAMES = 1 << 3, /* sites that tell instructions apart */
    KEY_NEEDS_LINES = 1 << 4,
    KEY_SUMS = 1 << 5,
    KEY_IS_STEADY = 1 << 6, /* it captures no more than the command, process, thread, processor and cgroup */
    KEY_IS_PURE = 1 << 7,   /* `identify` changes nothing, so several threads may run it at once */
};

struct sort_key {
    const char *name;
    const char *heading;

    /* What the key needs from an observation, beyond its place. It runs for each one, on any thread. May be NULL. */
    struct key_value (*capture)(const struct observation *observation);
    struct cell (*identify)(const struct key_source *source);
    const struct cell_format *format;
    unsigned traits;
    const struct event *event; /* the only one that has it, or NULL */
};

struct sort_order {
    const struct sort_key *keys[MAX_SORT_KEYS];
    size_t count;
    unsigned traits; /* of all its keys */
    struct key_options options;
    struct profile *profile;
    struct key_state *state; /* private */
};

/* Makes an empty order. It must be freed even after a failure, and not before the cells that were made with it. */
MUST_USE struct error *sort_order_init(struct sort_order *order, const struct key_options *options,
                                       struct profile *profile);

/* Fit for CLEANUP(sort_order_free) on a zeroed order. */
void sort_order_free(struct sort_order *order);

/* Adds what the word names, unless it is there: mostly one key, but a field of tracepoints is a key for each event.
 * `index`, which may be NULL, gets the place of the first. */
MUST_USE struct error *sort_order_add(struct sort_order *order, const char *word, size_t *index);

/* Appends the keys that perf adds unasked. `text` is the argument of --sort, or NULL. */
MUST_USE struct error *sort_order_complete(struct sort_order *order, const char *text);

/* Each key in turn, but for the fields of tracepoints. NULL after the last. */
const struct sort_key *sort_key_at(size_t index);

/* The list that suits the options and the recording. */
const char *sort_default_keys(const struct sort_order *order);

/* Whether the key has a column in the table of that event. */
static inline bool sort_key_applies(const struct sort_key *key, const struct event *event)
{
    return !key->event || key->event == event;
}
