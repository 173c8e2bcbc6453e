#include "capture/event_open.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int event_open(const struct perf_event_attr *attr, struct event_scope scope, int group_fd)
{
    long fd = syscall(SYS_perf_event_open, attr, scope.tid, scope.cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}
