/* What stands around the rows in text: the title, the heading of intervals, and the times at the foot. */
#pragma once

#include "view/stat/spread.h"
#include "view/stat/stat.h"

/* Zeroed, it holds no run. */
struct run_times {
    struct spread elapsed_ns;
    VEC(uint64_t) each_ns; /* kept for --table only */
    bool has_usage;        /* of the last run, as the next two */
    uint64_t user_ns, system_ns;
};

void stat_print_title(const struct stat_setup *setup, const struct run_times *times, struct output *out);
void stat_print_heading(const struct stat_style *style, struct output *out);
void stat_print_times(const struct run_times *times, struct output *out);
