/* Says why the kernel refused an event, and the smallest change that would let it through. */
#pragma once

#include "base/error.h"
#include "capture/event_open.h"

/* What decides whether this process may open an event. */
struct permissions {
    int paranoid_level;
    bool is_privileged; /* it has CAP_PERFMON or CAP_SYS_ADMIN, and not just inside a user namespace */
    bool has_seccomp_filter;
    bool may_lock_any_memory;
};

struct permissions permissions_read(void);

struct refusal {
    int number; /* the errno */
    const char *event_name;
    const struct perf_event_attr *attr;
    struct event_scope scope;
};

/* Whether that errno means that the machine lacks the event. */
bool refusal_means_absent(int number);

NEVER_NULL struct error *refusal_explain(const struct refusal *refusal, const struct permissions *permissions);
