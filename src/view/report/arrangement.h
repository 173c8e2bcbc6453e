/* Which columns a report has, and by which of them its entries are ranked: the meaning of --sort and --fields. */
#pragma once

#include "view/report/figure.h"
#include "view/report/sort_key.h"

struct field {
    const struct figure *figure; /* or NULL, and then it is a sort key */
    uint32_t key;                /* in the sort order */
    uint32_t level;              /* of a key in a hierarchy; otherwise 0 */
};

struct field_list {
    struct field items[MAX_SORT_KEYS + FIGURE_COUNT];
    size_t count;
};

struct arrangement {
    struct field_list shown;   /* from left to right */
    struct field_list ranking; /* the same fields, the most significant first */
    uint32_t level_count;      /* of a hierarchy; 0 in a flat report */
    bool is_dictated;          /* --fields has replaced the usual figures */
};

struct arrangement_request {
    const char *sort, *fields; /* lists such as "comm,sym", or NULL. A leading '+' adds to the default */
    const char *default_sort;
    bool sums_children;
    bool with_samples, with_period, with_privileges, with_errors;
    bool is_hierarchy; /* each key is a level, or several that stand in braces */
};

/* Adds the keys that the request names to the order. */
MUST_USE struct error *arrange(const struct arrangement_request *request, struct sort_order *order,
                               struct arrangement *arrangement);
