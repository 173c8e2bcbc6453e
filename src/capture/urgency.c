#include "capture/urgency.h"

#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    LEAST_NICE = -20,
    SHORT_SLICE_NS = 300000,
    SHORTEST_SLICE_NS = 100000,
    LONGEST_SLICE_NS = 100000000,
    NAP_NS = 20000
};

static bool apply(const struct scheduling *scheduling)
{
    return syscall(SYS_sched_setattr, 0, scheduling, 0) == 0;
}

/* Since Linux 6.12 anyone may ask for a short slice, which preempts longer ones. Less niceness takes privilege. */
static struct scheduling begin_with(uint64_t slice_ns)
{
    struct scheduling earlier = {0};
    if (syscall(SYS_sched_getattr, 0, &earlier, sizeof earlier, 0) != 0 || earlier.policy != SCHED_OTHER)
        return (struct scheduling){0};
    struct scheduling urgent = earlier;
    urgent.slice_ns = slice_ns;
    apply(&urgent);
    if (earlier.nice <= 0) {
        urgent.nice = LEAST_NICE;
        apply(&urgent);
    }
    return earlier;
}

struct scheduling urgency_begin(void)
{
    return begin_with(SHORT_SLICE_NS);
}

struct scheduling urgency_begin_utmost(void)
{
    return begin_with(SHORTEST_SLICE_NS);
}

void urgency_earn(void)
{
    struct scheduling urgent = {0};
    if (syscall(SYS_sched_getattr, 0, &urgent, sizeof urgent, 0) != 0 || urgent.slice_ns != SHORTEST_SLICE_NS)
        return;
    struct scheduling patient = urgent;
    patient.slice_ns = LONGEST_SLICE_NS;
    apply(&patient);
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    apply(&urgent);
}

void urgency_end(const struct scheduling *earlier)
{
    if (earlier->size)
        apply(earlier);
}

bool move_to_cpu(int32_t cpu)
{
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    AUTO_FREE cpu_set_t *set = xcalloc(1, size);
    CPU_SET_S(cpu, size, set);
    return sched_setaffinity(0, size, set) == 0;
}
