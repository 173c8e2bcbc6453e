#include "trace/context.h"

#include "base/parallel.h"
#include "base/search.h"
#include "perfdata/sideband.h"
#include "timeline/timeline.h"

/* The thread that ran on a CPU from that time on. */
struct turn {
    uint64_t time;
    int32_t pid, tid;
    uint32_t moves;
};

typedef VEC(struct turn) turn_list;

struct lazy_kernel {
    pthread_mutex_t lock;
    bool is_opened;
    struct kernel_symbols *symbols;
};

/* A moment of its timeline is a number of ordinary records. */
struct trace_context {
    const struct trace_contents *contents;
    const struct search_options *search;
    struct timeline *timeline;
    struct lazy_kernel *kernel;
    VEC(turn_list) turns;
    struct map turns_by_cpu; /* a place in `turns`, plus one */
    struct map processes;    /* by thread, plus one */
    struct map places;       /* by thread: its moves in the upper half, and below them its last CPU plus one */
    struct map vdsos;        /* addresses, by process */
    struct map exits;        /* by thread: the place of its last EXIT record, plus one */
};

static void note_process(struct trace_context *context, int32_t pid, int32_t tid)
{
    if (pid >= 0 && tid >= 0)
        map_set_number(&context->processes, (uint32_t)tid, (uint64_t)pid + 1);
}

static void note_turn(struct trace_context *context, int32_t cpu, struct turn turn)
{
    note_process(context, turn.pid, turn.tid);
    if (cpu < 0)
        return;
    if (!map_get(&context->turns_by_cpu, (uint32_t)cpu).number) {
        vec_push(&context->turns, (turn_list){0});
        map_set_number(&context->turns_by_cpu, (uint32_t)cpu, context->turns.count);
    }
    uint64_t last = map_get(&context->places, (uint32_t)turn.tid).number;
    turn.moves = (uint32_t)(last >> 32) + ((uint32_t)last != (uint32_t)cpu + 1);
    map_set_number(&context->places, (uint32_t)turn.tid, (uint64_t)turn.moves << 32 | ((uint32_t)cpu + 1));
    turn_list *turns = &context->turns.items[map_get(&context->turns_by_cpu, (uint32_t)cpu).number - 1];
    if (!turns->count || vec_last(turns)->tid != turn.tid || vec_last(turns)->moves != turn.moves)
        vec_push(turns, turn);
}

static void note_switch(struct trace_context *context, const struct recording *recording,
                        const struct ordinary_record *timed)
{
    struct record record = record_at(timed->bytes);
    struct sample_fields origin = record_origin(recording, &record);
    struct turn turn = {timed->time, origin.pid, origin.tid, 0};
    bool is_leaving = record.type != PERF_RECORD_ITRACE_START && record.misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (is_leaving && record.type == PERF_RECORD_SWITCH)
        return;
    struct cursor in = record_body(&record);
    if (is_leaving || record.type == PERF_RECORD_ITRACE_START) {
        turn.pid = (int32_t)cursor_u32(&in);
        turn.tid = (int32_t)cursor_u32(&in);
    }
    if (!in.failed)
        note_turn(context, origin.cpu, turn);
}

static struct error *note_task(struct trace_context *context, const struct record *record, size_t place)
{
    struct task_record task;
    TRY(decode_task(record, &task));
    note_process(context, task.pid, task.tid);
    if (record->type == PERF_RECORD_EXIT)
        map_set_number(&context->exits, (uint32_t)task.tid, place + 1);
    return NULL;
}

static struct error *note_record(struct trace_context *context, const struct recording *recording, size_t place)
{
    const struct ordinary_record *timed = &context->contents->records.items[place];
    struct record record = record_at(timed->bytes);
    bool is_switch = record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (is_switch || record.type == PERF_RECORD_ITRACE_START) {
        note_switch(context, recording, timed);
    } else if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT) {
        TRY(note_task(context, &record, place));
    } else if (record.type == PERF_RECORD_COMM) {
        struct comm_record comm;
        TRY(decode_comm(&record, &comm));
        note_process(context, comm.pid, comm.tid);
    } else if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) {
        struct mmap_record mapped;
        TRY(decode_mmap(&record, &mapped));
        if (!strcmp(mapped.path, "[vdso]"))
            map_set_number(&context->vdsos, (uint32_t)mapped.pid, mapped.start);
    }
    return timeline_wants(record.type) ? timeline_add(context->timeline, &record, place + 1) : NULL;
}

struct error *trace_context_new(const struct trace_contents *contents, const struct search_options *search,
                                struct trace_setup *setup, struct trace_context **out)
{
    struct trace_context *context = *out = xcalloc(1, sizeof *context);
    context->contents = contents;
    context->search = search;
    context->timeline = timeline_new(setup->recording, search, false);
    context->kernel = xcalloc(1, sizeof *context->kernel);
    pthread_mutex_init(&context->kernel->lock, NULL);
    for (size_t place = 0; place < contents->records.count; place++)
        TRY(note_record(context, setup->recording, place));
    setup->clock = *timeline_cycle_clock(context->timeline);
    return NULL;
}

void trace_context_free(struct trace_context *context)
{
    if (!context)
        return;
    if (context->kernel->symbols)
        kernel_symbols_close(context->kernel->symbols);
    free(context->kernel);
    timeline_free(context->timeline);
    vec_foreach (turns, &context->turns)
        vec_free(turns);
    vec_free(&context->turns);
    map_free(&context->turns_by_cpu);
    map_free(&context->processes);
    map_free(&context->places);
    map_free(&context->vdsos);
    map_free(&context->exits);
    free(context);
}

size_t trace_context_anchor(const struct trace_context *context, const struct trace_buffer *buffer)
{
    uint64_t exit = map_get(&context->exits, (uint32_t)buffer->tid).number;
    return exit ? exit - 1 : context->contents->records.count;
}

int32_t trace_process_of(const struct trace_buffer *buffer, int32_t tid)
{
    return (int32_t)(map_get(&buffer->context->processes, (uint32_t)tid).number - 1);
}

struct trace_thread trace_thread_at(const struct trace_buffer *buffer, uint64_t time)
{
    struct trace_thread thread = {trace_process_of(buffer, buffer->tid), buffer->tid, 0, UINT64_MAX, 0};
    uint64_t place = map_get(&buffer->context->turns_by_cpu, (uint32_t)buffer->cpu).number;
    if (!place || buffer->setup->is_timeless)
        return thread;
    const turn_list *turns = &buffer->context->turns.items[place - 1];
    size_t past = PARTITION_POINT(i, turns->count, turns->items[i].time <= time);
    if (past) {
        const struct turn *turn = &turns->items[past - 1];
        thread = (struct trace_thread){turn->pid, turn->tid, turn->time, UINT64_MAX, turn->moves};
    }
    if (past < turns->count)
        thread.until = turns->items[past].time;
    return thread;
}

static struct binary *kernel_image_of(const struct trace_context *context, uint64_t *shift)
{
    struct lazy_kernel *kernel = context->kernel;
    SCOPED_LOCK(&kernel->lock);
    if (!kernel->is_opened)
        kernel->symbols = kernel_symbols_open(context->search, timeline_kernel(context->timeline));
    kernel->is_opened = true;
    return kernel->symbols ? kernel_image(kernel->symbols, shift) : NULL;
}

/* The file that is mapped there, and what is added to its own addresses. */
static struct binary *find_binary(const struct trace_context *context, const struct mapping *mapping, uint64_t address,
                                  uint64_t *shift)
{
    if (mapping->module->kind == MODULE_KERNEL)
        return kernel_image_of(context, shift);
    struct binary *binary = mapping->module->kind == MODULE_FILE ? module_binary(mapping->module) : NULL;
    uint64_t own_address;
    if (!binary || !binary_address_of_offset(binary, mapping_offset(mapping, address), &own_address))
        return NULL;
    *shift = address - own_address;
    return binary;
}

static bool find_code(const struct trace_context *context, const struct mapping *mapping, uint64_t address,
                      struct trace_code *out)
{
    uint64_t shift;
    struct section here, whole;
    struct binary *binary = find_binary(context, mapping, address, &shift);
    if (!binary || !binary_bytes_at(binary, address - shift, &here))
        return false;
    uint64_t before = address - mapping->start;
    bool starts_with_mapping = binary_bytes_at(binary, mapping->start - shift, &whole) && whole.size > before &&
                               whole.bytes + before == here.bytes;
    out->bytes = starts_with_mapping ? whole.bytes : here.bytes;
    out->start = starts_with_mapping ? mapping->start : address;
    out->end = address + min_u64(here.size, mapping->end - address);
    out->is_64_bit = binary_arch(binary) != ARCH_OTHER;
    return true;
}

bool trace_code_at(const struct trace_buffer *buffer, const struct trace_thread *thread, uint64_t time,
                   uint64_t address, struct trace_code *out)
{
    const struct trace_context *context = buffer->context;
    const struct ordinary_record *records = context->contents->records.items;
    size_t count = context->contents->records.count;
    bool is_timeless = buffer->setup->is_timeless;
    uint64_t moment =
        is_timeless ? trace_context_anchor(context, buffer) : PARTITION_POINT(i, count, records[i].time <= time);
    struct thread_state state = timeline_thread(context->timeline, thread->pid, thread->tid, moment);
    *out = (struct trace_code){.until = UINT64_MAX};
    if (!is_timeless && state.since && state.since <= count)
        out->since = records[state.since - 1].time;
    if (!is_timeless && state.until <= count)
        out->until = records[state.until - 1].time;
    const struct mapping *mapping = space_find(state.space, address);
    if (!mapping)
        mapping = space_find(state.kernel_space, address);
    if (!mapping || find_code(context, mapping, address, out))
        return mapping;
    const struct mapping *vdso = space_find(state.space, map_get(&context->vdsos, (uint32_t)thread->pid).number);
    out->missing_file = mapping->module;
    out->came_with_process = mapping->module->kind == MODULE_KERNEL || (vdso && mapping->number < vdso->number);
    return false;
}
