/* The cgroups that -G confines events to. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "capture/event_open.h"

struct cgroup {
    char *name; /* as the user wrote it; NULL for an event that is not confined */
    int fd;
};

/* Indexed as the event list is, and maybe shorter. A zeroed one confines nothing. */
typedef VEC(struct cgroup) cgroup_list;

/* Where the cgroups that perf events know are mounted, for the caller to free. NULL if nowhere. */
char *cgroups_find_hierarchy(void);

/* Applies one -G argument, such as "a,,b", when `event_count` events have been named. Each name goes to the next
 * event that no -G has reached, and an empty one leaves its event free. A first and only name goes to them all. */
MUST_USE struct error *cgroups_assign(cgroup_list *cgroups, const char *names, size_t event_count);

/* Fit for CLEANUP(cgroups_free). */
void cgroups_free(cgroup_list *cgroups);

/* NULL if that event is not confined. */
const char *cgroup_name_of(const cgroup_list *cgroups, size_t event);

/* What to open that event on, to observe one whole CPU or the event's cgroup there. */
struct event_scope cgroup_scope_of(const cgroup_list *cgroups, size_t event, int32_t cpu);
