#include "capture/scribe/census.h"

#include "base/vec.h"
#include "capture/scribe/synthesize.h"
#include "perfdata/marks.h"

/* For how long after an exit or an exec the kernel may still sample what was there before. */
#define AFTERLIFE_NS UINT64_C(2000000000)

enum {
    NAME_SIZE = 64
};

struct kept_mapping {
    struct mmap_record mmap; /* owns its path */
    uint64_t replaced_at;    /* by an exec; 0 if not */
};

struct kept_process {
    VEC(struct kept_mapping) mappings; /* a later one hides an earlier one */
    size_t threads;
};

struct kept_thread {
    int32_t pid, parent_pid;
    char name[NAME_SIZE];
    uint64_t exited_at; /* 0 while it lives */
    void *namespaces;   /* the record, or NULL */
};

struct census {
    struct trailer trailer;
    struct map processes, threads; /* by id */
    struct map symbols, cgroups;   /* records, by address and by id */
    uint64_t now, swept_at;
};

struct census *census_new(const struct perf_event_attr *tracking)
{
    struct census *census = xcalloc(1, sizeof *census);
    census->trailer.attr = tracking;
    return census;
}

static bool is_over(const struct census *census, uint64_t ended_at)
{
    return ended_at && census->now - ended_at > AFTERLIFE_NS;
}

static struct kept_process *process_of(struct census *census, int32_t pid)
{
    struct kept_process *process = map_get(&census->processes, (uint32_t)pid).pointer;
    if (!process) {
        process = xcalloc(1, sizeof *process);
        map_set_pointer(&census->processes, (uint32_t)pid, process);
    }
    return process;
}

static void clear_mappings(struct kept_process *process)
{
    vec_foreach (mapping, &process->mappings)
        free((void *)mapping->mmap.path);
    vec_free(&process->mappings);
}

static void forget_thread(struct census *census, int32_t tid)
{
    AUTO_FREE struct kept_thread *thread = map_get(&census->threads, (uint32_t)tid).pointer;
    if (!thread)
        return;
    free(thread->namespaces);
    map_set_pointer(&census->threads, (uint32_t)tid, NULL);
    struct kept_process *process = process_of(census, thread->pid);
    if (--process->threads)
        return;
    clear_mappings(process);
    free(process);
    map_set_pointer(&census->processes, (uint32_t)thread->pid, NULL);
}

static struct kept_thread *thread_of(struct census *census, int32_t pid, int32_t tid)
{
    struct kept_thread *thread = map_get(&census->threads, (uint32_t)tid).pointer;
    if (thread && thread->pid == pid)
        return thread;
    forget_thread(census, tid);
    thread = xmemdup(&(struct kept_thread){.pid = pid, .parent_pid = pid}, sizeof *thread);
    map_set_pointer(&census->threads, (uint32_t)tid, thread);
    process_of(census, pid)->threads++;
    return thread;
}

static void free_values(struct map *map)
{
    map_foreach (entry, map)
        free(entry->value.pointer);
    map_free(map);
}

void census_free(struct census *census)
{
    if (!census)
        return;
    map_foreach (entry, &census->threads)
        free(((struct kept_thread *)entry->value.pointer)->namespaces);
    map_foreach (entry, &census->processes)
        clear_mappings(entry->value.pointer);
    free_values(&census->threads);
    free_values(&census->processes);
    free_values(&census->symbols);
    free_values(&census->cgroups);
    free(census);
}

static void sweep(struct census *census)
{
    AUTO_VEC VEC(int32_t) gone = {0};
    map_foreach (entry, &census->threads)
        if (is_over(census, ((const struct kept_thread *)entry->value.pointer)->exited_at))
            vec_push(&gone, (int32_t)entry->key);
    vec_foreach (tid, &gone)
        forget_thread(census, *tid);
    census->swept_at = census->now;
}

static void keep_mapping(struct kept_process *process, struct mmap_record mmap)
{
    mmap.path = xstrdup(mmap.path);
    vec_push(&process->mappings, (struct kept_mapping){mmap});
}

static bool covers(const struct mmap_record *outer, const struct mmap_record *inner)
{
    return inner->start >= outer->start && inner->size <= outer->size &&
           inner->start - outer->start <= outer->size - inner->size;
}

static struct error *observe_mmap(struct census *census, const struct record *record)
{
    struct mmap_record mmap;
    TRY(decode_mmap(record, &mmap));
    bool is_kernel = mmap.pid == KERNEL_PID;
    if (!is_kernel)
        thread_of(census, mmap.pid, mmap.tid);
    struct kept_process *process = process_of(census, mmap.pid);
    size_t kept = 0;
    vec_foreach (old, &process->mappings) {
        if (!is_kernel && (covers(&mmap, &old->mmap) || is_over(census, old->replaced_at)))
            free((void *)old->mmap.path);
        else
            process->mappings.items[kept++] = *old;
    }
    process->mappings.count = kept;
    keep_mapping(process, mmap);
    return NULL;
}

static struct error *observe_comm(struct census *census, const struct record *record)
{
    struct comm_record comm;
    TRY(decode_comm(record, &comm));
    struct kept_thread *thread = thread_of(census, comm.pid, comm.tid);
    *(char *)mempcpy(thread->name, comm.name, strnlen(comm.name, NAME_SIZE - 1)) = 0;
    if (!comm.is_exec)
        return NULL;
    thread->exited_at = 0; /* a thread that executes takes the id of its leader, which has exited */
    const struct kept_process *process = process_of(census, comm.pid);
    vec_foreach (mapping, &process->mappings)
        if (!mapping->replaced_at)
            mapping->replaced_at = census->now;
    return NULL;
}

static struct error *observe_fork(struct census *census, const struct record *record)
{
    struct task_record task;
    TRY(decode_task(record, &task));
    struct kept_thread *child = thread_of(census, task.pid, task.tid);
    const struct kept_thread *parent = map_get(&census->threads, (uint32_t)task.parent_tid).pointer;
    child->exited_at = 0;
    child->parent_pid = task.parent_pid;
    if (parent)
        memmove(child->name, parent->name, NAME_SIZE);
    if (task.pid != task.tid || task.pid == task.parent_pid)
        return NULL;
    struct kept_process *process = process_of(census, task.pid);
    const struct kept_process *origin = map_get(&census->processes, (uint32_t)task.parent_pid).pointer;
    clear_mappings(process);
    if (origin && !task.is_synthesized)
        vec_foreach (mapping, &origin->mappings)
            if (!mapping->replaced_at)
                keep_mapping(process, mapping->mmap);
    return NULL;
}

static struct error *observe_exit(struct census *census, const struct record *record)
{
    struct task_record task;
    TRY(decode_task(record, &task));
    struct kept_thread *thread = map_get(&census->threads, (uint32_t)task.tid).pointer;
    if (thread)
        thread->exited_at = census->now;
    if (census->now - census->swept_at > AFTERLIFE_NS / 4)
        sweep(census);
    return NULL;
}

/* Every event's records end alike. A copy's end is zeroed: the first event, before the recording. */
static void *copy_timeless(const struct census *census, const struct record *record)
{
    struct event event = {.attr = *census->trailer.attr};
    event_compute_layout(&event);
    uint8_t *copy = xmemdup(record->bytes, record->size);
    size_t size = min_u64(event.layout.trailer_size, record->size - sizeof(struct perf_event_header));
    memset(copy + record->size - size, 0, size);
    return copy;
}

static void replace(struct map *records, uint64_t key, void *record)
{
    free(map_get(records, key).pointer);
    map_set_pointer(records, key, record);
}

static struct error *observe_symbol(struct census *census, const struct record *record)
{
    struct ksymbol_record symbol;
    TRY(decode_ksymbol(record, &symbol));
    bool is_gone = symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    replace(&census->symbols, symbol.address, is_gone ? NULL : copy_timeless(census, record));
    return NULL;
}

static void observe_namespaces(struct census *census, const struct record *record)
{
    struct cursor in = record_body(record);
    int32_t pid = (int32_t)cursor_u32(&in);
    struct kept_thread *thread = thread_of(census, pid, (int32_t)cursor_u32(&in));
    free(thread->namespaces);
    thread->namespaces = copy_timeless(census, record);
}

static struct error *observe(struct census *census, const struct record *record)
{
    struct cursor body = record_body(record);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return observe_mmap(census, record);
    case PERF_RECORD_COMM:
        return observe_comm(census, record);
    case PERF_RECORD_FORK:
        return observe_fork(census, record);
    case PERF_RECORD_EXIT:
        return observe_exit(census, record);
    case PERF_RECORD_KSYMBOL:
        return observe_symbol(census, record);
    case PERF_RECORD_NAMESPACES:
        observe_namespaces(census, record);
        return NULL;
    case PERF_RECORD_CGROUP:
        replace(&census->cgroups, cursor_u64(&body), copy_timeless(census, record));
        return NULL;
    default:
        return NULL;
    }
}

void census_observe(struct census *census, const void *records, size_t size, uint64_t time)
{
    if (!census)
        return;
    census->now = max_u64(time, 1);
    for (size_t offset = 0; offset < size;) {
        struct record record = record_at((const uint8_t *)records + offset);
        error_free(observe(census, &record)); /* What cannot be decoded is of no use to a reader either. */
        offset += record.size;
    }
}

void census_keep_python_names(struct census *census, const struct map *addresses)
{
    struct map kept = {0};
    map_foreach (entry, &census->symbols) {
        if (is_python_mark(entry->key) && !map_get(addresses, entry->key).number)
            free(entry->value.pointer);
        else
            map_set_pointer(&kept, entry->key, entry->value.pointer);
    }
    map_free(&census->symbols);
    census->symbols = kept;
}

static void write_record(const void *bytes, struct output *out)
{
    output_bytes(out, bytes, record_at(bytes).size);
}

static void write_mappings(const struct census *census, int32_t pid, struct output *out)
{
    const struct kept_process *process = map_get(&census->processes, (uint32_t)pid).pointer;
    if (!process)
        return;
    vec_foreach (mapping, &process->mappings) {
        struct mmap_record mmap = mapping->mmap;
        if (pid != KERNEL_PID)
            mmap.pid = mmap.tid = pid;
        if (!is_over(census, mapping->replaced_at))
            encode_mmap(out, &mmap, &census->trailer);
    }
}

/* A FORK makes a reader forget what it knew of the thread, and so they all come first, leaders before the rest. */
static void write_forks(const struct census *census, bool of_leaders, struct output *out)
{
    map_foreach (entry, &census->threads) {
        const struct kept_thread *thread = entry->value.pointer;
        int32_t tid = (int32_t)entry->key;
        struct task_record task = {thread->pid, thread->parent_pid, tid, thread->parent_pid, .is_synthesized = true};
        if ((tid == thread->pid) == of_leaders && tid != task.parent_tid)
            encode_fork(out, &task, &census->trailer);
    }
}

void census_write(const struct census *census, struct output *out)
{
    write_mappings(census, KERNEL_PID, out);
    map_foreach (entry, &census->symbols)
        write_record(entry->value.pointer, out);
    map_foreach (entry, &census->cgroups)
        write_record(entry->value.pointer, out);
    write_forks(census, true, out);
    write_forks(census, false, out);
    map_foreach (entry, &census->threads) {
        const struct kept_thread *thread = entry->value.pointer;
        if (*thread->name)
            encode_comm(out, &(struct comm_record){thread->pid, (int32_t)entry->key, thread->name}, &census->trailer);
        if (thread->namespaces)
            write_record(thread->namespaces, out);
    }
    map_foreach (entry, &census->processes)
        if ((int32_t)entry->key != KERNEL_PID)
            write_mappings(census, (int32_t)entry->key, out);
}
