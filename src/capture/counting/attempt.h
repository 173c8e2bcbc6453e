/* Opens one counter, asking for less where the kernel refuses, and says why when nothing is left to ask. */
#pragma once

#include "capture/counting/counting.h"

/* One event on its way to being counted. */
struct attempt {
    const struct counting_options *options;
    size_t event;
    union event_attr whole;
    bool starts_on_exec; /* if it comes to lead */
    bool is_settled;     /* one counter has opened, and the others must be like it */
    bool was_denied_kernel;
};

struct attempt attempt_start(const struct counting_options *options, size_t event, bool starts_on_exec);

/* A descriptor, or a negated errno. */
int attempt_open(struct attempt *attempt, struct event_scope scope, int group_fd, bool reads_group);

/* Whether that errno concerns this event alone, so that the others can be counted without it. */
bool attempt_may_be_left_out(int number);

/* The cause of that errno, and the smallest fix. */
NEVER_NULL struct error *attempt_explain(const struct attempt *attempt, struct event_scope scope, bool as_member,
                                         int number);
