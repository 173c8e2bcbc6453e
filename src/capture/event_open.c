#include "capture/event_open.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perfdata/recording.h"

/* Like the standard error that it feeds, it belongs to the whole process. */
static void (*observer)(const struct open_attempt *attempt);

void event_open_observe(void (*report)(const struct open_attempt *attempt))
{
    observer = report;
}

int event_open(const struct perf_event_attr *attr, struct event_scope scope, int group_fd)
{
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (scope.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    struct open_attempt attempt = {attr, scope, group_fd, .flags = flags};
    union event_attr copy = {0}; /* The kernel writes to one that is too large for it. */
    memcpy(&copy, attr, min_u64(max_u64(attr->size, PERF_ATTR_SIZE_VER0), sizeof copy));
    copy.attr.size = (uint32_t)min_u64(attr->size, sizeof copy);
    long fd = syscall(SYS_perf_event_open, &copy, scope.tid, scope.cpu, group_fd, flags);
    attempt.result = fd < 0 ? -errno : (int)fd;
    if (observer)
        observer(&attempt);
    return attempt.result;
}
