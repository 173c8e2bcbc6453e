/* One process of a python_processes, for those who read it. It lives as long as anybody holds it. */
#pragma once

#include <pthread.h>

#include "capture/python/processes.h"
#include "runtime/python_reader.h"

struct mapped_file {
    bool is_interpreter;
    bool was_warned_of;
    struct python_binary binary;
};

struct python_process {
    unsigned references;
    struct mapped_file *file; /* the interpreter's; NULL if it has none */
    uint64_t bias;
    struct python_memory memory;
    struct python_reader *reader; /* NULL unless it can be read */
    pthread_mutex_t lock;         /* guards the use of the memory, the reader and what follows */
    struct intern_table names;
    int32_t state_tid;
    int state_fd; /* of that thread's stat file, or -1 */
};

/* Both accept NULL. */
struct python_process *python_process_hold(struct python_process *process);
void python_process_release(struct python_process *process);
DEFINE_CLEANUP(struct python_process *, python_process_release)

/* Held for the caller. NULL if the process has not been discovered since it last changed. */
struct python_process *python_processes_find(struct python_processes *processes, int32_t pid);

/* Looks at the process afresh. Held for the caller. */
struct python_process *python_processes_discover(struct python_processes *processes, int32_t pid);
