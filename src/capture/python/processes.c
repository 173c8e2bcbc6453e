#include "capture/python/processes.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/text.h"
#include "capture/python/process.h"
#include "capture/scribe/synthesize.h"

#define SPARE_PROCESSES 8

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

struct python_process *python_process_hold(struct python_process *process)
{
    if (process)
        __atomic_add_fetch(&process->references, 1, __ATOMIC_RELAXED);
    return process;
}

void python_process_release(struct python_process *process)
{
    if (!process || __atomic_sub_fetch(&process->references, 1, __ATOMIC_ACQ_REL))
        return;
    python_reader_close(process->reader);
    python_memory_close(&process->memory);
    intern_free(&process->names);
    close_at_exit_of_scope(&process->state_fd);
    free(process);
}

void python_processes_free(struct python_processes *processes)
{
    map_foreach (entry, &processes->by_pid)
        python_process_release(entry->value.pointer);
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
    return python_process_hold(search.process);
}

struct python_process *python_processes_find(struct python_processes *processes, int32_t pid)
{
    SCOPED_LOCK(&processes->pids_lock);
    return python_process_hold(map_get(&processes->by_pid, (uint32_t)pid).pointer);
}

/* The rings are read one after another, so a sample may bring back a process whose EXIT record has been seen. */
static void forget_ended(struct python_processes *processes)
{
    struct map living = {0};
    map_foreach (entry, &processes->by_pid) {
        if (kill((pid_t)entry->key, 0) != 0 && errno == ESRCH)
            python_process_release(entry->value.pointer);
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
    python_process_release(map_get(&processes->by_pid, (uint32_t)pid).pointer);
    map_set_pointer(&processes->by_pid, (uint32_t)pid, python_process_hold(process));
}

struct python_process *python_processes_discover(struct python_processes *processes, int32_t pid)
{
    struct python_process *process = discover(processes, pid);
    replace(processes, pid, process);
    return process;
}

static void follow_task(struct python_processes *processes, const struct task_record *task)
{
    CLEANUP(python_process_releasep) struct python_process *process = python_processes_find(processes, task->pid);
    if (task->tid == task->pid) {
        replace(processes, task->pid, NULL);
    } else if (process && process->reader) {
        SCOPED_LOCK(&process->lock);
        python_reader_forget_thread(process->reader, task->tid);
    }
}

static void follow_mapping(struct python_processes *processes, const struct mmap_record *mmap)
{
    CLEANUP(python_process_releasep) struct python_process *process = python_processes_find(processes, mmap->pid);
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
