/* One worker's entries, for a stretch of a report's paths. */
#pragma once

#include "view/report/report.h"

/* Where the samples of an event go. */
struct seat {
    bool has_samples;
    uint32_t section, member;
};

/* An entry in the table that finds it by its identity. */
struct link {
    struct entry *entry;
    uint32_t hash, section;
    uint32_t next_plus_one;
};

/* Set the first two fields and zero the rest. */
struct ledger {
    const struct report *report;
    const struct seat *seats; /* by event */

    VEC(struct link) links; /* in the order of their earliest samples */
    struct amount *totals;  /* by event */
    struct arena arena;     /* of the entries */

    /* Private. */
    bool is_filtered;
    struct site_memo *memos; /* by site */
    VEC(uint32_t) buckets;   /* the first link of each, plus one; their number is a power of two */
    char apart_from_the_next[64];
};

/* Once for each ledger. */
void ledger_charge_paths(struct ledger *ledger, uint32_t first, uint32_t end);

/* Whether two links, of any ledgers of the report, stand for one entry. */
bool links_are_twins(const struct report *report, const struct link *a, const struct link *b);

/* Adds to an entry its twin from a later ledger. No key of the report has KEY_SUMS. */
void links_merge(const struct report *report, const struct link *first, const struct link *later);

void ledger_free(struct ledger *ledger);
