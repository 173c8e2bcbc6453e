#include "capture/event_open.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int event_open(const struct perf_event_attr *attr, struct event_scope scope, int group_fd)
{
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (scope.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    long fd = syscall(SYS_perf_event_open, attr, scope.tid, scope.cpu, group_fd, flags);
    return fd < 0 ? -errno : (int)fd;
}
