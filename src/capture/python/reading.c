#include "capture/python/reading.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "capture/python/process.h"
#include "unwind/unwind.h"

/* A busy thread may be found twice in one place by chance. */
#define CONFIRMATIONS 7

/* Enough of a stat file for the id, the name and the state. */
#define STATE_PREFIX_SIZE 64

static void read_later_stack(struct python_reading *reading, const struct sample_fields *sample, size_t size)
{
    vec_reserve(&reading->later_stack, size);
    bool is_read = python_memory_read(&reading->process->memory, unwind_stack_pointer(ARCH_HOST, sample),
                                      reading->later_stack.items, size);
    reading->later_stack.count = is_read ? size : 0;
}

static void compare_stack(struct python_reading *reading, const struct sample_fields *sample)
{
    read_later_stack(reading, sample, min_u64(sample->user_stack_size, TELLING_STACK_SIZE));
    size_t size = reading->later_stack.count;
    reading->is_stack_unchanged = size && memcmp(reading->later_stack.items, sample->user_stack, size) == 0;
    if (reading->is_stack_unchanged)
        vec_free(&reading->later_stack);
    else if (size < sample->user_stack_size)
        read_later_stack(reading, sample, sample->user_stack_size);
}

/* Opening the file costs more than all the rest of a reading, so the last one stays open. */
static bool is_runnable(struct python_process *process, int32_t pid, int32_t tid)
{
    SCOPED_LOCK(&process->lock);
    if (process->state_tid != tid) {
        close_at_exit_of_scope(&process->state_fd);
        AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/stat", pid, tid);
        process->state_fd = open(path, O_RDONLY | O_CLOEXEC);
        process->state_tid = tid;
    }
    char start[STATE_PREFIX_SIZE + 1] = {0};
    const char *name_end = pread(process->state_fd, start, STATE_PREFIX_SIZE, 0) > 0 ? strrchr(start, ')') : NULL;
    return name_end && text_starts_with(name_end, ") R");
}

static void keep_frames(struct python_reading *reading, const struct python_stack *stack)
{
    reading->is_truncated = stack->is_truncated;
    vec_resize(&reading->frames, stack->count);
    memcpy(reading->frames.items, stack->frames, stack->count * sizeof *stack->frames);
}

/* The native stack is read last: if it has not changed by then, it had not when the frames were read. */
static void read_thread(struct python_reading *reading, const struct sample_fields *sample)
{
    SCOPED_LOCK(&reading->process->lock);
    struct python_stack stack;
    enum python_outcome outcome = python_reader_stack(reading->process->reader, sample->tid, &stack);
    reading->is_torn = outcome == PYTHON_TORN || outcome == PYTHON_GONE;
    if (outcome != PYTHON_READ || !stack.count)
        return;
    keep_frames(reading, &stack);
    compare_stack(reading, sample);
}

/* Asking /proc is slow, and matters only for a sample that may lie in the evaluator itself and whose stack is as it
 * was. */
static bool may_have_blocked(const struct python_reading *reading, const struct sample_fields *sample)
{
    if (sample->cpumode == PERF_RECORD_MISC_USER &&
        !python_binary_evaluates_at(reading->binary, sample->ip - reading->bias))
        return false;
    return !reading->is_stack_unchanged || !is_runnable(reading->process, sample->pid, sample->tid);
}

static struct python_reading *new_reading(struct python_process *process)
{
    struct python_reading *reading = xmalloc(sizeof *reading);
    *reading = (struct python_reading){python_process_hold(process), &process->file->binary, .bias = process->bias};
    return reading;
}

struct python_reading *python_processes_read(struct python_processes *processes, const struct sample_fields *sample,
                                             bool is_late)
{
    CLEANUP(python_process_releasep) struct python_process *process = python_processes_find(processes, sample->pid);
    if (!process) {
        process = python_processes_discover(processes, sample->pid);
        is_late = true;
    }
    if (!process->reader)
        return NULL;
    struct python_reading *reading = new_reading(process);
    read_thread(reading, sample);
    reading->may_have_blocked = is_late && may_have_blocked(reading, sample);
    return reading;
}

static uint64_t hash_functions(const struct python_frame *frames, size_t count)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < count; i++)
        hash = hash_pair(hash, (uintptr_t)frames[i].function);
    return hash;
}

/* One later change is a thread that has moved on at leisure, after its native stack was compared. */
static bool is_restless(const struct python_reading *reading, int32_t tid)
{
    SCOPED_LOCK(&reading->process->lock);
    uint64_t last = hash_functions(reading->frames.items, reading->frames.count);
    for (unsigned i = 0, changes = 0; i < CONFIRMATIONS; i++) {
        struct python_stack stack;
        python_reader_stack(reading->process->reader, tid, &stack);
        uint64_t hash = hash_functions(stack.frames, stack.count);
        if (hash != last && (i == 0 || ++changes > 1))
            return true;
        last = hash;
    }
    return false;
}

void python_reading_confirm(struct python_reading *reading, int32_t tid)
{
    if (reading && reading->frames.count && is_restless(reading, tid)) {
        reading->frames.count = 0;
        reading->is_torn = true;
    }
}

bool python_processes_aim(struct python_processes *processes, int32_t pid, int32_t tid,
                          struct python_exposure *exposure)
{
    CLEANUP(python_process_releasep) struct python_process *process = python_processes_find(processes, pid);
    if (!process || !process->reader)
        return false;
    SCOPED_LOCK(&process->lock);
    return python_reader_aim(process->reader, tid, exposure);
}

void python_processes_expose(struct python_processes *processes, int32_t pid, struct python_exposure *exposure)
{
    CLEANUP(python_process_releasep) struct python_process *process = python_processes_find(processes, pid);
    if (!process || !process->reader)
        return;
    SCOPED_LOCK(&process->lock);
    python_exposure_take(exposure, &process->memory);
}

struct python_reading *python_processes_read_exposure(struct python_processes *processes,
                                                      const struct sample_fields *sample,
                                                      struct python_exposure *exposure)
{
    CLEANUP(python_process_releasep) struct python_process *process = python_processes_find(processes, sample->pid);
    if (!process || !process->reader)
        return NULL;
    SCOPED_LOCK(&process->lock);
    struct python_stack stack;
    if (!python_reader_stack_in(process->reader, sample->tid, exposure, &stack) || !stack.count)
        return NULL;
    struct python_reading *reading = new_reading(process);
    reading->is_stack_unchanged = true;
    keep_frames(reading, &stack);
    return reading;
}

void python_reading_free(struct python_reading *reading)
{
    if (!reading)
        return;
    python_process_release(reading->process);
    vec_free(&reading->frames);
    vec_free(&reading->later_stack);
    free(reading);
}
