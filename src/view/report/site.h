/* A site is a place in the code, as finely as a report tells places apart: mostly a whole function.
 * The table turns frames into numbered sites, and does so once for each frame. Not thread-safe while it grows. */
#pragma once

#include "base/intern.h"
#include "profile/profile.h"
#include "view/report/graph_style.h"

struct site {
    const struct module *module;     /* NULL where nothing was mapped */
    const struct function *function; /* NULL if unknown */
    uint64_t address;                /* where the function is unknown; an offset into it under GRAIN_ADDRESS */
    const char *file;                /* NULL under GRAIN_FUNCTION, and if unknown */
    uint32_t line;                   /* in a call chain, Python has one under every grain */
    uint32_t cpumode;
    const struct frame *frame; /* NULL unless the table keeps frames */
    size_t scope_index;        /* among that frame's scopes */
};

struct site_list {
    VEC(uint32_t) ids;
};

/* Set the first three fields and zero the rest. */
struct site_table {
    struct profile *profile;
    enum graph_grain grain;
    bool keeps_frames; /* each instruction is a site of its own */

    /* By site. Sites with one label are one node of a call tree, as the copies of an inlined function are.
     * A label is the number of a site, and holds once site_table_label has run. */
    VEC(uint32_t) labels;

    struct intern_table sites;

    /* Private. */
    VEC(uint32_t) leaves;                 /* by frame: the site plus one */
    VEC(struct expansion) plain, inlined; /* by frame */
    VEC(uint32_t) expansions;
    struct map last_mappings;
};

/* The site of a sampled instruction. An unknown function is placed by its offset in the module. */
struct site site_at(struct profile *profile, const struct frame *frame);

/* The same, by number. */
uint32_t site_of_leaf(struct site_table *table, const struct frame *frame);

/* Appends the sites of a call chain, leaf first. An unknown function is placed by its address in `space`.
 * The frames from index `inlined_from` on are preceded by the functions that were inlined there. */
void sites_of_stack(struct site_table *table, const struct frame *const *frames_by_id, const uint32_t *stack,
                    uint32_t depth, uint32_t inlined_from, const struct space *space, struct site_list *out);

/* The number in this table of a site from another table of the same profile. */
uint32_t site_table_adopt(struct site_table *table, const struct site *site);

void site_table_label(struct site_table *table);

static inline const struct site *site_by_id(const struct site_table *table, uint32_t id)
{
    return table->sites.values.items[id].bytes;
}

void site_table_free(struct site_table *table);
