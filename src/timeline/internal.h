/* What the parts of a timeline share. */
#pragma once

#include "timeline/marked_lines.h"
#include "timeline/module_set.h"
#include "timeline/timeline.h"

/* Both kinds of version begin with their moment, which is all that versions_until reads. */
struct space_version {
    uint64_t moment;
    const struct space *space, *code; /* as in struct thread_state */
};

struct thread_version {
    uint64_t moment;
    struct thread *thread; /* NULL once it is forgotten */
    const char *comm;
    bool has_executed;
    uint32_t first_mapping_of_program;
};

/* The kernel is one too. */
struct process {
    VEC(struct space_version) versions;
};

/* One life of a thread id. */
struct thread {
    struct process *process;
    int32_t pid;
    const char *first_comm, *last_comm;
    uint64_t exit_moment; /* 0 while it lives */
};

struct thread_history {
    VEC(struct thread_version) versions;
    bool starts_with_birth; /* otherwise its first thread was there before the first record about it */
};

struct timeline {
    struct module_set modules;
    struct map histories; /* by tid */
    VEC(struct process *) processes;
    struct map first_spaces; /* of the epoch, by the digest of their code */
    struct process kernel, guest_kernel;
    struct kernel_identity kernel_identity;
    struct containers containers;
    struct cycle_clock cycle_clock;
    struct marked_lines python;
    struct module *truncation;
    uint64_t now;
    uint32_t mapping_count;
    bool is_live, is_unwound, has_python, has_jit_dumps, lacks_hindsight;
    uint32_t epoch;
    uint64_t epoch_start, epoch_records, epoch_length;
    struct arena arena;
};

/* Counts a record of a live timeline, and now and then drops the distant past. */
void timeline_age(struct timeline *timeline);

/* Frees the threads, the processes and the arena, but not the kernel's versions. */
void timeline_free_tasks(struct timeline *timeline);
