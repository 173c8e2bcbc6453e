/* Builds a timeline from the records. */
#include "timeline/timeline.h"

#include <sys/mman.h>

#include "base/text.h"
#include "perfdata/marks.h"
#include "perfdata/sample.h"
#include "timeline/internal.h"

static const struct space *current_space(const struct process *process)
{
    return process->versions.count ? vec_last(&process->versions)->space : NULL;
}

static void set_space(struct timeline *timeline, struct process *process, const struct space *space)
{
    const struct space *code = space ? map_get(&timeline->first_spaces, space_code_digest(space)).pointer : NULL;
    if (space && !code) {
        code = space;
        map_set_pointer(&timeline->first_spaces, space_code_digest(space), space);
    }
    if (process->versions.count && vec_last(&process->versions)->moment == timeline->now)
        process->versions.count--;
    vec_push(&process->versions, (struct space_version){timeline->now, space, code});
}

static const struct thread_version *current_thread(const struct timeline *timeline, int32_t tid)
{
    const struct thread_history *history = map_get(&timeline->histories, (uint32_t)tid).pointer;
    return history && vec_last(&history->versions)->thread ? vec_last(&history->versions) : NULL;
}

static struct thread_version set_thread(struct timeline *timeline, int32_t tid, struct thread_version version)
{
    struct thread_history *history = map_get(&timeline->histories, (uint32_t)tid).pointer;
    if (!history) {
        history = arena_new(&timeline->arena, struct thread_history);
        map_set_pointer(&timeline->histories, (uint32_t)tid, history);
    }
    version.moment = timeline->now;
    if (version.comm) {
        version.thread->last_comm = version.comm;
        if (!version.thread->first_comm)
            version.thread->first_comm = version.comm;
    }
    vec_push(&history->versions, version);
    return version;
}

static struct thread_version known_thread(struct timeline *timeline, int32_t pid, int32_t tid);

static struct thread_version start_thread(struct timeline *timeline, int32_t pid, int32_t tid, const char *comm)
{
    struct thread *thread = arena_new(&timeline->arena, struct thread);
    thread->pid = pid;
    if (pid == tid || pid == -1) {
        thread->process = arena_new(&timeline->arena, struct process);
        vec_push(&timeline->processes, thread->process);
    } else {
        thread->process = known_thread(timeline, pid, pid).thread->process;
    }
    return set_thread(timeline, tid, (struct thread_version){.thread = thread, .comm = comm});
}

/* A thread id that turns up in another process has been reused, and the record of its birth was lost. */
static struct thread_version known_thread(struct timeline *timeline, int32_t pid, int32_t tid)
{
    const struct thread_version *version = current_thread(timeline, tid);
    if (version && (version->thread->pid == pid || pid == -1))
        return *version;
    return start_thread(timeline, pid, tid, NULL);
}

static struct error *add_fork(struct timeline *timeline, const struct record *record)
{
    struct task_record task;
    TRY(decode_task(record, &task));
    struct thread_version parent = known_thread(timeline, task.parent_pid, task.parent_tid);
    struct thread_version child = start_thread(timeline, task.pid, task.tid, parent.comm);
    struct thread_history *history = map_get(&timeline->histories, (uint32_t)task.tid).pointer;
    history->starts_with_birth |= history->versions.count == 1;
    bool is_new_process = task.pid == task.tid && task.pid != task.parent_pid;
    if (is_new_process && !task.is_synthesized)
        set_space(timeline, child.thread->process, current_space(parent.thread->process));
    return NULL;
}

static struct error *add_exit(struct timeline *timeline, const struct record *record)
{
    struct task_record task;
    TRY(decode_task(record, &task));
    const struct thread_version *version = current_thread(timeline, task.tid);
    if (!version)
        return NULL;
    version->thread->exit_moment = timeline->now;
    if (timeline->lacks_hindsight)
        set_thread(timeline, task.tid, (struct thread_version){0});
    return NULL;
}

/* An exec keeps the old mappings until new ones cover them: the kernel goes on sampling the old program's
 * registers for a while after it has sent this record. */
static struct error *add_comm(struct timeline *timeline, const struct record *record)
{
    struct comm_record comm;
    TRY(decode_comm(record, &comm));
    struct thread_version version = known_thread(timeline, comm.pid, comm.tid);
    version.comm = module_set_text(&timeline->modules, comm.name);
    if (comm.is_exec) {
        version.thread->exit_moment = 0; /* a thread that executes takes the id of its leader, which has exited */
        version.has_executed = true;
        version.first_mapping_of_program = timeline->mapping_count;
    }
    set_thread(timeline, comm.tid, version);
    return NULL;
}

static void add_mapping(struct timeline *timeline, struct process *process, struct mapping *mapping)
{
    mapping->number = timeline->mapping_count++;
    set_space(timeline, process, space_map(&timeline->arena, current_space(process), mapping));
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
    return start + size < start ? UINT64_MAX : start + size;
}

/* A kernel whose place is unknown spans all addresses, but the marks keep their names. */
static void add_around_marks(struct timeline *timeline, struct process *kernel, struct mapping mapping)
{
    if (mapping.module->kind == MODULE_KERNEL && mapping.start < MARK_BASE && mapping.end > MARK_BASE + MARK_SPAN) {
        struct mapping below = mapping;
        below.end = MARK_BASE;
        add_mapping(timeline, kernel, &below);
        mapping.start = mapping.file_offset = MARK_BASE + MARK_SPAN;
    }
    add_mapping(timeline, kernel, &mapping);
}

static void add_kernel_mmap(struct timeline *timeline, const struct mmap_record *mmap)
{
    struct module *module = module_for_kernel_mapping(&timeline->modules, mmap);
    if (!module)
        return;
    struct mapping mapping = {mmap->start, end_of(mmap->start, mmap->size), mmap->start, module, true};
    /* A recorder that may not see the kernel's addresses writes zeros. */
    if (module->kind == MODULE_KERNEL && !mapping.end)
        mapping.end = UINT64_MAX;
    add_around_marks(timeline, module->is_guest ? &timeline->guest_kernel : &timeline->kernel, mapping);
    if (module->kind != MODULE_KERNEL || module->is_guest)
        return;
    const char *reference = kernel_reference_symbol(mmap);
    timeline->kernel_identity = (struct kernel_identity){
        .build_id = module->identity.build_id,
        .os_release = timeline->modules.recording->os_release,
        .reference_symbol = *reference && mmap->file_offset ? module_set_text(&timeline->modules, reference) : NULL,
        .reference_address = mmap->file_offset,
    };
}

static void take_hold(struct module *module, int32_t pid, const struct mapping *mapping)
{
    if (module->kind != MODULE_FILE || module->located)
        return;
    module->identity.live_pid = pid;
    module->identity.live_start = mapping->start;
    module->identity.live_end = mapping->end;
    module_binary(module);
}

static void add_jit_marker(struct timeline *timeline, const struct module *dump, const struct record *record)
{
    const struct event *event = record_event(timeline->modules.recording, record);
    struct jit_marker *marker = &module_for_jit_code(&timeline->modules, dump->pid)->jit_marker;
    timeline->has_jit_dumps = true;
    if (marker->path != dump->identity.path)
        *marker = (struct jit_marker){dump->identity.path, event ? record_time(event, record) : 0};
}

static void add_user_mmap(struct timeline *timeline, const struct mmap_record *mmap, const struct record *record)
{
    struct module *module = module_for_user_mapping(&timeline->modules, mmap);
    struct mapping mapping = {mmap->start, end_of(mmap->start, mmap->size), mmap->file_offset, module,
                              mmap->protection & PROT_EXEC};
    if (module->kind == MODULE_ANONYMOUS)
        mapping.file_offset = mapping.start;
    else if (text_equals(mmap->path, "[vdso]"))
        mapping.file_offset = 0;
    add_mapping(timeline, known_thread(timeline, mmap->pid, mmap->tid).thread->process, &mapping);
    if (module->kind == MODULE_FILE && module->pid)
        add_jit_marker(timeline, module, record);
    else if (timeline->is_live && mapping.is_executable)
        take_hold(module, mmap->pid, &mapping);
}

static struct error *add_mmap(struct timeline *timeline, const struct record *record)
{
    struct mmap_record mmap;
    TRY(decode_mmap(record, &mmap));
    if (mmap.cpumode == PERF_RECORD_MISC_KERNEL || mmap.cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
        add_kernel_mmap(timeline, &mmap);
    else
        add_user_mmap(timeline, &mmap, record);
    return NULL;
}

static struct error *add_ksymbol(struct timeline *timeline, const struct record *record)
{
    struct ksymbol_record symbol;
    TRY(decode_ksymbol(record, &symbol));
    const struct space *space = current_space(&timeline->kernel);
    struct python_place place;
    timeline->has_python |= is_python_mark(symbol.address) || is_python_gap(symbol.address);
    if (symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) {
        const struct mapping *old = space_find(space, symbol.address);
        if (old && old->module->kind == MODULE_KERNEL_SYMBOL)
            set_space(timeline, &timeline->kernel, space_unmap(&timeline->arena, space, old->start, old->end));
    } else if (symbol.address == MARK_UNWOUND) {
        timeline->is_unwound = true;
    } else if (decode_python_mark(&symbol, &place)) {
        marked_lines_add(&timeline->python, &timeline->modules, symbol.address, &place);
    } else if (!is_truncation_mark(symbol.address)) {
        struct mapping mapping = {symbol.address, end_of(symbol.address, symbol.size), symbol.address,
                                  module_for_kernel_symbol(&timeline->modules, &symbol), true};
        add_mapping(timeline, &timeline->kernel, &mapping);
    }
    return NULL;
}

static struct error *add_container(struct timeline *timeline, const struct record *record)
{
    return containers_add(&timeline->containers, record, timeline->now);
}

static struct error *add_time_conversion(struct timeline *timeline, const struct record *record)
{
    timeline->cycle_clock = cycle_clock_decode(record);
    return NULL;
}

static struct error *(*const handlers[])(struct timeline *, const struct record *) = {
    [PERF_RECORD_MMAP] = add_mmap,
    [PERF_RECORD_MMAP2] = add_mmap,
    [PERF_RECORD_COMM] = add_comm,
    [PERF_RECORD_FORK] = add_fork,
    [PERF_RECORD_EXIT] = add_exit,
    [PERF_RECORD_KSYMBOL] = add_ksymbol,
    [PERF_RECORD_CGROUP] = add_container,
    [PERF_RECORD_NAMESPACES] = add_container,
    [RECORD_TIME_CONV] = add_time_conversion,
};

void timeline_forgo_hindsight(struct timeline *timeline)
{
    timeline->lacks_hindsight = true;
}

bool timeline_wants(uint32_t type)
{
    return type < ARRAY_SIZE(handlers) && handlers[type];
}

struct error *timeline_add(struct timeline *timeline, const struct record *record, uint64_t moment)
{
    timeline->now = max_u64(timeline->now, moment);
    if (!timeline_wants(record->type))
        return NULL;
    if (timeline->is_live)
        timeline_age(timeline);
    return handlers[record->type](timeline, record);
}

struct timeline *timeline_new(const struct recording *recording, const struct search_options *search, bool live)
{
    struct timeline *timeline = xcalloc(1, sizeof *timeline);
    timeline->modules = (struct module_set){.recording = recording, .search = search};
    timeline->is_live = live;
    timeline->kernel_identity.os_release = recording->os_release;
    timeline->truncation = module_for_kernel_symbol(
        &timeline->modules,
        &(struct ksymbol_record){.address = MARK_TRUNCATED, .size = MARK_SIZE, .name = MARK_TRUNCATED_NAME});
    start_thread(timeline, 0, 0, module_set_text(&timeline->modules, "swapper"));
    return timeline;
}

void timeline_free_tasks(struct timeline *timeline)
{
    map_foreach (entry, &timeline->histories) {
        struct thread_history *history = entry->value.pointer;
        vec_free(&history->versions);
    }
    map_free(&timeline->histories);
    vec_foreach (process, &timeline->processes)
        vec_free(&(*process)->versions);
    vec_free(&timeline->processes);
    map_free(&timeline->first_spaces);
    arena_free(&timeline->arena);
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    timeline_free_tasks(timeline);
    vec_free(&timeline->kernel.versions);
    vec_free(&timeline->guest_kernel.versions);
    containers_free(&timeline->containers);
    marked_lines_free(&timeline->python);
    module_set_free(&timeline->modules);
    free(timeline);
}
