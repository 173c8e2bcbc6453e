/* Records for what was there before the recording began, and so will never be reported by the kernel. */
#pragma once

#include "perfdata/encode.h"

/* What stands for a process in the kernel's own mappings. */
#define KERNEL_PID (-1)

struct synthesis {
    struct trailer trailer;
    bool data_mappings; /* also the mappings that hold no code */
    bool namespaces;    /* also NAMESPACES for each thread */

    /* Gets one record at a time, which lives until it returns. An error ends the work, and is passed on. */
    struct error *(*deliver)(void *context, const struct record *record);
    void *context;
};

/* MMAP records for the kernel and its modules. Where addresses are hidden from this user, only one, of zeros. */
MUST_USE struct error *synthesize_kernel(const struct synthesis *synthesis);

/* FORK and COMM for each thread of the process that `tid` belongs to, and MMAP2 for its mappings.
 * A task that has gone, or whose mappings this user may not read, is no error. */
MUST_USE struct error *synthesize_process(const struct synthesis *synthesis, int32_t tid);

/* The same for every process of the machine. */
MUST_USE struct error *synthesize_all_processes(const struct synthesis *synthesis);

/* CGROUP for every cgroup that this process can see. */
MUST_USE struct error *synthesize_cgroups(const struct synthesis *synthesis);

/* Fails if /proc numbers tasks as another pid namespace does, and so would describe the wrong ones. */
MUST_USE struct error *synthesize_check_proc(void);
