/* The command that a capture runs. It exists before it runs, so that counters can be attached first. */
#pragma once

#include "capture/cpu_time.h"
#include "capture/signals.h"

/* A zeroed one has no process. */
struct workload {
    pid_t pid; /* 0 once it has been waited for */
    const char *name;
    bool is_held;
    int socket;               /* to the process, while it is held */
    int status;               /* as a shell gives it, once it has ended */
    int fatal_signal;         /* then too; 0 if it exited */
    struct cpu_time cpu_time; /* then too; with that of the children that it waited for */
    uint64_t peak_bytes;      /* then too; the largest resident size of any one of them */
};

struct workload_options {
    char *const *command; /* ends with NULL, and must outlive the workload */
    bool stdout_is_taken; /* by the recording, so the command prints to standard error */
    const int *streams;   /* its standard input, output and error; NULL leaves it sear's */
};

/* Forks a process that holds still. */
MUST_USE struct error *workload_prepare(struct workload *workload, const struct workload_options *options,
                                        const struct signals *signals);

/* Returns once the exec has succeeded or failed. */
MUST_USE struct error *workload_release(struct workload *workload);

/* Does not wait. False where there is no process. */
bool workload_is_running(struct workload *workload);

/* Ends the process if need be, and waits for it, or for one more interruption. A command that is still held never
 * runs. One that got the terminal's signal has a moment to end by itself. Dying of sear's SIGTERM counts as success. */
void workload_end(struct workload *workload, const struct signals *signals, enum interruption cause);

/* Whether exec would find that program. */
bool workload_exists(const char *name);

/* Gives the failure to run a command a hint, if there is a file of that name which can be run in another way. */
NEVER_NULL struct error *workload_advise(struct error *error, const char *name);
