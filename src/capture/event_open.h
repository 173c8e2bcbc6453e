/* The one way into perf_event_open(2). A test that defines event_open itself stands in for the kernel. */
#pragma once

#include <linux/perf_event.h>

#include "base/macros.h"

#define ANY_TASK (-1)
#define EVERY_CPU (-1)
#define THIS_TASK 0
#define NO_GROUP (-1)

struct event_scope {
    int32_t tid;
    int32_t cpu;
    bool is_cgroup; /* `tid` is then the descriptor of a cgroup's folder */
};

/* A descriptor that closes on exec, or a negated errno. */
int event_open(const struct perf_event_attr *attr, struct event_scope scope, int group_fd);

struct open_attempt {
    const struct perf_event_attr *attr;
    struct event_scope scope;
    int group_fd;
    unsigned long flags;
    int result; /* of event_open */
};

/* Has every later attempt in this process reported. Call it before any thread starts. */
void event_open_observe(void (*report)(const struct open_attempt *attempt));
