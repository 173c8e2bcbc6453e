/* The tasks and CPUs that a user asks to observe. */
#pragma once

#include "capture/id_set.h"

/* With nothing set the target is the command; otherwise a command only sets the duration. */
struct target_options {
    const char *pids, *tids; /* "12,34" */
    const char *cpus;        /* "0,2-3" */
    bool all_cpus;
    const char *user; /* a name or a number */
};

enum target_kind {
    TARGET_COMMAND,
    TARGET_TASKS,
    TARGET_CPUS
};

struct target {
    enum target_kind kind;
    id_set processes, threads; /* as -p and -t named them */
    bool is_of_user;           /* the processes are all those that a user had at the start */
    id_set online_cpus;
    id_set cpus; /* the online ones, or those that -C named */
};

/* Tasks win over CPUs, with a warning. With no option and no command, the target is every CPU. */
MUST_USE struct error *target_resolve(struct target *target, const struct target_options *options, bool has_command,
                                      const struct notifier *notifier);
void target_free(struct target *target);

/* Adds the threads that a target of tasks has at this moment. */
void target_list_threads(const struct target *target, id_set *threads);

/* Whether any of those has not ended yet. A zombie has. */
bool target_has_living_task(const struct target *target);
