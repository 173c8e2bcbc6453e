#include "capture/python_processes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/text.h"
#include "capture/synthesize.h"
#include "unwind/unwind.h"

/* A busy thread may be found twice in one place by chance. */
#define CONFIRMATIONS 7

/* Enough of a stat file for the id, the name and the state. */
#define STATE_PREFIX_SIZE 64

#define SPARE_PROCESSES 8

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

struct python_processes {
    const struct notifier *notifier;
    pthread_mutex_t files_lock, pids_lock; /* for one map each */
    struct map files;                      /* by a hash of their identity */
    struct map by_pid;
    size_t living; /* when the ended ones were last forgotten */
};

struct python_processes *python_processes_new(const struct notifier *notifier)
{
    struct python_processes *processes = xcalloc(1, sizeof *processes);
    processes->notifier = notifier;
    mutex_init_for_brief_use(&processes->files_lock);
    mutex_init_for_brief_use(&processes->pids_lock);
    return processes;
}

static struct python_process *hold(struct python_process *process)
{
    if (process)
        __atomic_add_fetch(&process->references, 1, __ATOMIC_RELAXED);
    return process;
}

static void release(struct python_process *process)
{
    if (!process || __atomic_sub_fetch(&process->references, 1, __ATOMIC_ACQ_REL))
        return;
    python_reader_close(process->reader);
    python_memory_close(&process->memory);
    intern_free(&process->names);
    close_at_exit_of_scope(&process->state_fd);
    free(process);
}
DEFINE_CLEANUP(struct python_process *, release)

void python_processes_free(struct python_processes *processes)
{
    map_foreach (entry, &processes->by_pid)
        release(entry->value.pointer);
    map_foreach (entry, &processes->files)
        free(entry->value.pointer);
    map_free(&processes->by_pid);
    map_free(&processes->files);
    free(processes);
}

static bool is_code_of_file(const struct mmap_record *mmap)
{
    return mmap->pid > 0 && mmap->protection & PROT_EXEC && mmap->path[0] == '/' && mmap->path[1] != '/';
}

/* The process may have a root of its own, and may outlive the name of its executable or be gone itself. */
static char *find_path(const struct mmap_record *mmap)
{
    if (text_ends_with(mmap->path, " (deleted)"))
        return xasprintf("/proc/%d/exe", mmap->pid);
    AUTO_FREE char *path = xasprintf("/proc/%d/root%s", mmap->pid, mmap->path);
    return access(path, R_OK) == 0 ? TAKE(path) : NULL;
}

static struct mapped_file *known_file(struct python_processes *processes, uint64_t key, struct mapped_file *offered)
{
    SCOPED_LOCK(&processes->files_lock);
    struct mapped_file *file = map_get(&processes->files, key).pointer;
    if (file) {
        free(offered);
        return file;
    }
    if (offered)
        map_set_pointer(&processes->files, key, offered);
    return offered;
}

static struct mapped_file *examine(struct python_processes *processes, const struct mmap_record *mmap)
{
    uint64_t key = hash_pair(hash_bytes(mmap->path, strlen(mmap->path)),
                             mmap->inode ^ hash_bytes(mmap->build_id.bytes, mmap->build_id.size));
    struct mapped_file *file = known_file(processes, key, NULL);
    if (file)
        return file;
    AUTO_FREE char *path = find_path(mmap);
    file = xcalloc(1, sizeof *file);
    file->is_interpreter = python_binary_recognise(path ? path : mmap->path, &file->binary);
    return known_file(processes, key, file);
}

bool python_processes_recognise(struct python_processes *processes, const struct mmap_record *mmap)
{
    return is_code_of_file(mmap) && examine(processes, mmap)->is_interpreter;
}

struct search {
    struct python_processes *processes;
    struct python_process *process;
};

static struct error *consider_mapping(void *context, const struct record *record)
{
    struct search *search = context;
    if (record->type != PERF_RECORD_MMAP2 || search->process->file)
        return NULL;
    struct mmap_record mmap;
    TRY(decode_mmap(record, &mmap));
    if (python_processes_recognise(search->processes, &mmap)) {
        search->process->file = examine(search->processes, &mmap);
        search->process->bias = python_binary_bias(&search->process->file->binary, mmap.start, mmap.file_offset);
    }
    return NULL;
}

static void open_reader(const struct python_processes *processes, struct python_process *process, int32_t pid)
{
    process->memory = python_memory_open(pid);
    const struct python_reader_options options = {&process->file->binary, process->bias, process->memory,
                                                  &process->names, pid};
    CLEANUP(error_freep) struct error *error = python_reader_open(&options, &process->reader);
    if (error && error->number != ESRCH && !__atomic_exchange_n(&process->file->was_warned_of, true, __ATOMIC_RELAXED))
        notify_warning(processes->notifier, "process %d gets native stacks only: %s. %s", pid, error->message,
                       error->hint ? error->hint : "--no-python silences this.");
}

/* The records of other CPUs may not have been seen yet, so /proc tells what is mapped. */
static struct python_process *discover(struct python_processes *processes, int32_t pid)
{
    struct search search = {processes, xcalloc(1, sizeof *search.process)};
    mutex_init_for_brief_use(&search.process->lock);
    search.process->state_fd = -1;
    const struct perf_event_attr no_trailer = {0};
    const struct synthesis synthesis = {.trailer.attr = &no_trailer, .deliver = consider_mapping, .context = &search};
    error_free(synthesize_process(&synthesis, pid));
    if (search.process->file)
        open_reader(processes, search.process, pid);
    return hold(search.process);
}

static struct python_process *known_process(struct python_processes *processes, int32_t pid)
{
    SCOPED_LOCK(&processes->pids_lock);
    return hold(map_get(&processes->by_pid, (uint32_t)pid).pointer);
}

/* The rings are read one after another, so a sample may bring back a process whose EXIT record has been seen. */
static void forget_ended(struct python_processes *processes)
{
    struct map living = {0};
    map_foreach (entry, &processes->by_pid) {
        if (kill((pid_t)entry->key, 0) != 0 && errno == ESRCH)
            release(entry->value.pointer);
        else
            map_set_pointer(&living, entry->key, entry->value.pointer);
    }
    map_free(&processes->by_pid);
    processes->by_pid = living;
    processes->living = living.count;
}

static void replace(struct python_processes *processes, int32_t pid, struct python_process *process)
{
    SCOPED_LOCK(&processes->pids_lock);
    if (processes->by_pid.count > 2 * processes->living + SPARE_PROCESSES)
        forget_ended(processes);
    release(map_get(&processes->by_pid, (uint32_t)pid).pointer);
    map_set_pointer(&processes->by_pid, (uint32_t)pid, hold(process));
}

static void follow_task(struct python_processes *processes, const struct task_record *task)
{
    CLEANUP(releasep) struct python_process *process = known_process(processes, task->pid);
    if (task->tid == task->pid) {
        replace(processes, task->pid, NULL);
    } else if (process && process->reader) {
        SCOPED_LOCK(&process->lock);
        python_reader_forget_thread(process->reader, task->tid);
    }
}

static void follow_mapping(struct python_processes *processes, const struct mmap_record *mmap)
{
    CLEANUP(releasep) struct python_process *process = known_process(processes, mmap->pid);
    if (process && python_processes_recognise(processes, mmap))
        replace(processes, mmap->pid, NULL);
}

static struct error *follow(struct python_processes *processes, const struct record *record)
{
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        struct task_record task;
        TRY(decode_task(record, &task));
        follow_task(processes, &task);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        struct comm_record comm;
        TRY(decode_comm(record, &comm));
        replace(processes, comm.pid, NULL);
    } else if (record->type == PERF_RECORD_MMAP2) {
        struct mmap_record mmap;
        TRY(decode_mmap(record, &mmap));
        follow_mapping(processes, &mmap);
    }
    return NULL;
}

/* The scribe meets the same record, and reports its faults. */
void python_processes_follow(struct python_processes *processes, const struct record *record)
{
    error_free(follow(processes, record));
}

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
    *reading = (struct python_reading){hold(process), &process->file->binary, .bias = process->bias};
    return reading;
}

struct python_reading *python_processes_read(struct python_processes *processes, const struct sample_fields *sample,
                                             bool is_late)
{
    CLEANUP(releasep) struct python_process *process = known_process(processes, sample->pid);
    if (!process) {
        process = discover(processes, sample->pid);
        replace(processes, sample->pid, process);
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
    CLEANUP(releasep) struct python_process *process = known_process(processes, pid);
    if (!process || !process->reader)
        return false;
    SCOPED_LOCK(&process->lock);
    return python_reader_aim(process->reader, tid, exposure);
}

void python_processes_expose(struct python_processes *processes, int32_t pid, struct python_exposure *exposure)
{
    CLEANUP(releasep) struct python_process *process = known_process(processes, pid);
    if (!process || !process->reader)
        return;
    SCOPED_LOCK(&process->lock);
    python_exposure_take(exposure, &process->memory);
}

struct python_reading *python_processes_read_exposure(struct python_processes *processes,
                                                      const struct sample_fields *sample,
                                                      struct python_exposure *exposure)
{
    CLEANUP(releasep) struct python_process *process = known_process(processes, sample->pid);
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
    release(reading->process);
    vec_free(&reading->frames);
    vec_free(&reading->later_stack);
    free(reading);
}
