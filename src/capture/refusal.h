/* Says why the kernel refused an event, and the smallest change that would let it through. */
#pragma once

#include "base/error.h"
#include "capture/event_open.h"

/* The highest kernel.perf_event_paranoid that allows each thing. */
enum {
    LEVEL_FOR_ANYTHING = -1,
    LEVEL_FOR_WHOLE_CPUS = 0,
    LEVEL_FOR_KERNEL = 1,
    LEVEL_FOR_USER_SPACE = 2
};

/* What decides whether this process may open an event. */
struct permissions {
    int paranoid_level;
    bool is_privileged;    /* it has CAP_PERFMON or CAP_SYS_ADMIN, and not just inside a user namespace */
    bool is_administrator; /* it has CAP_SYS_ADMIN, likewise */
    bool has_seccomp_filter;
    bool may_lock_any_memory;
};

struct permissions permissions_read(void);

/* Whether this process has that CAP_* capability, and not just inside a user namespace. */
bool permissions_include(unsigned capability);

struct refusal {
    int number; /* the errno */
    const char *event_name;
    const struct perf_event_attr *attr;
    struct event_scope scope;
};

/* Whether that errno means that the machine lacks the event. */
bool refusal_means_absent(int number);

/* Whether it is a breakpoint on an address of the kernel, of which nothing is left in user space. */
bool watches_kernel_address(const struct perf_event_attr *attr);

/* Why the kernel calls that breakpoint invalid or unsupported. */
NEVER_NULL struct error *refusal_blame_breakpoint(const struct perf_event_attr *attr);

/* What the paranoid level has against the event, without asking the kernel. NULL if nothing. */
MUST_USE struct error *refusal_foresee(const struct refusal *refusal, const struct permissions *permissions);

/* The cause alone, and the same after "cannot sample 'EVENT'". */
NEVER_NULL struct error *refusal_cause(const struct refusal *refusal, const struct permissions *permissions);
NEVER_NULL struct error *refusal_explain(const struct refusal *refusal, const struct permissions *permissions);
