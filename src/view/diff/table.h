/* The reports of several recordings joined into one table for an event. The first recording is the baseline. */
#pragma once

#include "view/diff/significance.h"
#include "view/report/report.h"

enum diff_method {
    DIFF_DELTA,
    DIFF_DELTA_ABS,
    DIFF_RATIO,
    DIFF_WEIGHTED,
};

struct diff_options {
    enum diff_method method;
    int64_t baseline_factor, data_factor; /* of DIFF_WEIGHTED */
    uint64_t order;                       /* the recording whose column ranks the rows */
    bool is_baseline_only;                /* rows must be in the baseline and in another recording */
    bool judges;                          /* then each plan must have had diff_plan_slices */
};

/* What one recording has of one row. */
struct diff_value {
    uint64_t weight;
    bool is_present;
    struct judgement judgement; /* against the baseline, if the options ask for it */
};

struct diff_row {
    const struct entry *entry; /* of the first recording that has the row */
    struct diff_value *values; /* by recording */
    bool is_kernel;
    bool is_fleeting;        /* its name holds something that differs from run to run */
    const struct site *site; /* of the entry */
    bool joins_addresses;    /* it is code without a name, at more places than the one that the entry has */

    /* Private. */
    const struct diff_table *table;
};

struct diff_side {
    const struct report_section *section; /* NULL if the recording lacks the event */
    uint64_t total;
    portion_list portions;
};

struct diff_table {
    const struct diff_options *options;
    const struct report *baseline;
    VEC(struct diff_side) sides; /* by recording */
    VEC(struct diff_row) rows;   /* ranked; with verdicts, the changes come first */
    uint64_t shown_baseline;     /* what the percentages in the baseline's column are of */

    bool has_renamed_file; /* whose functions matter */

    /* Private. */
    struct intern_table identities;
    struct arena values;
};

/* Makes a finished plan keep slices of time apart. */
MUST_USE struct error *diff_plan_slices(struct report_plan *plan);

/* Fills a zeroed table, which must then stay where it is, for a section of the first report. The reports have equal
 * sort keys and no groups. They and the options must outlive the table. */
void diff_table_build(struct diff_table *table, const struct report *reports, size_t count,
                      const struct report_section *section, const struct diff_options *options);
void diff_table_free(struct diff_table *table);

/* As in perf, a row that is gone has none, unless the options ask for verdicts. */
bool diff_has_delta(const struct diff_row *row, size_t side);

/* In percentage points. */
double diff_delta(const struct diff_table *table, const struct diff_row *row, size_t side);

/* By the method of the options, with its sign. A ratio or a weighted difference is 0 without a baseline. */
double diff_computed(const struct diff_table *table, const struct diff_row *row, size_t side);
int64_t diff_weighted(const struct diff_table *table, const struct diff_row *row, size_t side);

/* Whether the row is all the code without a name that its other keys admit. */
bool diff_is_unnamed_code(const struct diff_row *row);
