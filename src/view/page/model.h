/* What a page holds. All numbering follows the order of the samples, so it does not depend on the threads at work. */
#pragma once

#include "view/page/page.h"

enum {
    PAGE_BUCKET_BITS = 9 /* time is cut into at most this many bits' worth of buckets */
};

/* A function, a mark or a command. Its number is that of a name in the page's tree. */
struct page_symbol {
    const char *name;  /* as `report` prints it */
    const char *label; /* for where there is little room; NULL if it is the name */
    uint32_t module;   /* 0 for none */
    enum flame_kind kind;
    bool is_guest; /* its own samples count for its caller, as those of inlined code do */
};

/* One event in one thread. */
struct page_track {
    uint32_t event;
    int32_t pid, tid;
    uint32_t command; /* a symbol */
};

struct page_event {
    const char *name; /* NULL if it has no samples */
    bool is_time;
};

/* The samples of one track that have one stack and lie in one bucket of time. */
struct page_cell {
    uint32_t track, node, bucket;
    uint64_t samples, weight;
};

struct page {
    struct flame_tree *tree; /* its weights only decide what is kept */
    VEC(struct page_symbol) symbols;
    struct intern_table modules, tracks;
    VEC(struct page_event) events;
    struct flame_choice opening, wall_clock;
    VEC(struct page_cell) cells;
    VEC(struct node_change) changes; /* by node; empty unless the page is a comparison */
    struct flame_measure old_measure;
    uint64_t start_time, bucket_time; /* in nanoseconds; the second is 0 if samples have no time */
    unsigned decimals;                /* of weights */
    bool is_from_recording;
    struct output quality;
    struct output listings; /* the items of a JSON array */
    VEC(const char *) notes;
    struct arena strings;
};

/* The number of the symbol, whose texts are copied. `start` tells apart functions of one name. */
uint32_t page_symbol(struct page *page, struct page_symbol symbol, uint64_t start);

/* The same for code. The module and the function may be NULL. */
uint32_t page_symbol_of_code(struct page *page, const struct module *module, const struct function *function,
                             uint32_t cpumode);

static inline uint32_t page_child(struct page *page, uint32_t parent, uint32_t symbol)
{
    return flame_tree_child(page->tree, parent, symbol, FLAME_NATIVE);
}

static inline const struct page_track *page_track(const struct page *page, uint32_t number)
{
    return page->tracks.values.items[number].bytes;
}

struct page_row_key {
    struct quality_key sampled;
    const struct frame *leaf;
};

/* Adds the source and instructions of the hottest functions. The table's keys begin with a page_row_key. */
void page_add_listings(struct page *page, struct profile *profile, const struct table *table,
                       const struct annotation_options *options);

/* Finishes the tree and makes all fit, with a note for what that costs. Afterwards the nodes of cells are numbered in
 * depth-first order, and the cells are sorted by track, node and bucket. */
void page_reduce(struct page *page);

/* Appends what web/viewer-data.js reads. The page has been reduced. */
void page_write_payload(const struct page *page, const char *title, struct output *out);
