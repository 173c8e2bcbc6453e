/* The second stage of a report: paths summed into sorted entries. It knows nothing of how they are shown. */
#pragma once

#include "view/report/paths.h"

/* The part of a path's call chain that belongs in an entry's call tree. */
struct chain {
    uint32_t path, start;
};

/* Most entries have one chain and a few have very many, so they lie in blocks that grow along the list. */
struct chain_block {
    struct chain_block *next;
    uint32_t count, capacity;
    struct chain items[];
};

struct chain_list {
    struct chain_block *first, *last;
    size_t count;
};

struct entry {
    struct cell *cells;           /* by sort key */
    struct charge *charges;       /* by member of its section */
    uint32_t site;                /* one of those that it stands for */
    uint32_t longest_chain;       /* in sites */
    struct chain_list chains;     /* of the first member; none unless the plan has call trees */
    VEC(struct entry *) children; /* in a hierarchy, the next level, ranked. Only leaves have chains */

    /* Private. */
    uint32_t ordinal, last_path_plus_one;
};

/* Its charges and its cells mostly follow it, and would otherwise be fetched one after another. */
static inline void entry_prefetch(const struct entry *entry)
{
    const size_t cache_line = 64, usual_size = 5 * cache_line;
    for (size_t offset = 0; offset < usual_size; offset += cache_line)
        prefetch((const char *)entry + offset);
}

struct member {
    const struct event *event;
    struct amount total; /* what percentages are of */
};

/* One table: an event, or a group of events side by side. */
struct report_section {
    const struct event *leader; /* of a recorded group, which need not be a member; or NULL */
    VEC(struct member) members;
    struct arrangement arrangement; /* the plan's; a hierarchy has only the levels that apply to these events */
    size_t widths[MAX_SORT_KEYS];   /* by sort key: what the widest cell asks of its column */
    VEC(struct entry *) entries;    /* ranked; in a hierarchy, those of the first level */
};

struct report {
    const struct report_plan *plan;
    const struct path_set *paths;
    VEC(struct report_section) sections;

    /* Private. */
    struct arena arena;
    VEC(struct entry *) owners; /* whose children must be freed */
};

/* The plan and the paths must outlive the report. Once it is built, any number of threads may read it. */
struct report report_build(const struct path_set *paths, const struct report_plan *plan);

/* The same, but entries are left in the order of their earliest samples, for a caller who ranks only what it shows. */
struct report report_sum(const struct path_set *paths, const struct report_plan *plan);
void report_free(struct report *report);

bool report_is_empty(const struct report *report);

/* Drops all but the first entries, and narrows the widths to suit those. */
void section_keep_first(const struct report *report, struct report_section *section, size_t count);

/* Whether the field has a column in the section: the fields of a tracepoint belong to that event alone. */
bool section_has_field(const struct report *report, const struct report_section *section, struct field field);

static inline unsigned report_workers(const struct report *report)
{
    return profile_workers(report->paths->sites.profile);
}

/* The weight by which the report ranks a charge. */
static inline uint64_t report_weight(const struct report *report, const struct charge *charge)
{
    return report->plan->sums_children ? charge->with_children : charge->self.weight;
}
