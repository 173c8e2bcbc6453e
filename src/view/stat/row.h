/* One series in one place, ready to print, and the three ways to print it. */
#pragma once

#include "view/stat/derived.h"

enum row_moment {
    ROW_OF_RUNS,
    ROW_OF_INTERVAL,
    ROW_AFTER_INTERVALS
};

/* What all rows of a table share. */
struct row_context {
    const struct stat_style *style;
    enum row_moment moment;
    uint64_t elapsed_ns; /* at the end of an interval */
    bool has_cgroups;
    int unit_width;
};

struct stat_row {
    const struct stat_place *place;
    const char *place_name;
    unsigned cpu_count;
    const struct stat_series *series;
    const char *absence; /* "<not counted>" or "<not supported>"; NULL if there is a value */
    double value;        /* in the event's unit */
    int decimals;
    double spread_percent;
    uint64_t running_ns;
    double coverage_percent;
    struct derived_pair derived;
};

/* Numbers follow the thread's locale. */
void stat_row_print_text(const struct row_context *context, const struct stat_row *row, struct output *out);
void stat_row_print_csv(const struct row_context *context, const struct stat_row *row, struct output *out);
void stat_row_print_json(const struct row_context *context, const struct stat_row *row, struct output *out);

/* "1.002003004", with the whole seconds padded to a width. */
static inline void output_seconds(struct output *out, uint64_t ns, int width)
{
    output_unsigned(out, ns / 1000000000, width);
    output_char(out, '.');
    output_zero_padded(out, ns % 1000000000, 9);
}

static inline int derived_decimals(const struct derived *derived)
{
    return derived->form == DERIVED_RATE ? 3 : 2;
}
