/* The CPU time of running tasks, by the kernel's own accounts, which cover what may not be sampled. */
#pragma once

#include "capture/target.h"

struct cpu_time {
    uint64_t user_us, kernel_us;
};

struct timed_task {
    int32_t id;
    bool is_process;
    struct cpu_time first, last;
};

/* A zeroed one follows no task. */
struct cpu_watch {
    VEC(struct timed_task) tasks;
    uint64_t read_at_ms;
};

/* Follows the processes and threads that the target names, without their children. */
void cpu_watch_start(struct cpu_watch *watch, const struct target *target);

/* A task's accounts vanish with it, so call this often. It reads them a few times a second. */
void cpu_watch_refresh(struct cpu_watch *watch);

/* What the tasks have used since the start. */
struct cpu_time cpu_watch_read(struct cpu_watch *watch);

/* The same, and leaves the watch empty. */
struct cpu_time cpu_watch_finish(struct cpu_watch *watch);
