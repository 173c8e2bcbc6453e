#include "capture/urgency.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LEAST_NICE = -20,
    SHORT_SLICE_NS = 300000
};

static bool apply(const struct scheduling *scheduling)
{
    return syscall(SYS_sched_setattr, 0, scheduling, 0) == 0;
}

/* Since Linux 6.12 anyone may ask for a short slice, which preempts longer ones. Less niceness takes privilege. */
struct scheduling urgency_begin(void)
{
    struct scheduling earlier = {0};
    if (syscall(SYS_sched_getattr, 0, &earlier, sizeof earlier, 0) != 0 || earlier.policy != SCHED_OTHER)
        return (struct scheduling){0};
    struct scheduling urgent = earlier;
    urgent.slice_ns = SHORT_SLICE_NS;
    apply(&urgent);
    if (earlier.nice <= 0) {
        urgent.nice = LEAST_NICE;
        apply(&urgent);
    }
    return earlier;
}

void urgency_end(const struct scheduling *earlier)
{
    if (earlier->size)
        apply(earlier);
}
