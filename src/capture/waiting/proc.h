/* What /proc tells of a thread without disturbing it. */
#pragma once

#include "base/macros.h"

struct thread_id {
    int32_t pid, tid;
};

enum thread_finding {
    THREAD_BLOCKED,
    THREAD_AWAKE,
    THREAD_GONE,
    THREAD_FORBIDDEN
};

/* A descriptor that makes proc_find_thread several times quicker, for the caller to close; or -1. */
int proc_open_thread(struct thread_id thread);

/* Sets the stack pointer and the address of a blocked thread. The descriptor may be -1. */
enum thread_finding proc_find_thread(struct thread_id thread, int fd, uint64_t *stack_pointer, uint64_t *address);

/* Copies up to the end of the stack, and returns the size. */
size_t proc_copy_stack(struct thread_id thread, uint64_t stack_pointer, void *copy, size_t capacity);

/* The nanoseconds that it has stood in run queues. False if it has ended, or the kernel keeps no count. */
bool proc_read_run_delay(struct thread_id thread, uint64_t *delay);

/* The process that a thread belongs to, or 0. */
int32_t proc_process_of(int32_t tid);
