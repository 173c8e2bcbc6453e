#include "view/dump.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/disarmed.h"
#include "perfdata/file_header.h"
#include "perfdata/format.h"
#include "perfdata/run.h"
#include "timeline/timeline.h"
#include "trace/kinds.h"
#include "view/dump_order.h"
#include "view/dump_record.h"
#include "view/dump_sample.h"
#include "view/stats.h"

struct stored_file {
    char *name;
    uint64_t start; /* within all the files of the recording, end to end */
};

struct dump {
    struct dump_options options;
    const struct recording *recording;
    VEC(struct stored_file) files;
    struct record_order order;
    const struct ordered_record *next; /* taken from the order, and not yet printed */
    size_t described_events;           /* by the ATTR records of a pipe, so far */
    struct stats stats;
    struct timeline *timeline; /* of the records so far, all at one moment */
    struct kernel_symbols *kernel;
    bool has_sought_kernel;
    const struct trace_kind *trace_kind; /* or NULL */

    /* The latest sample, and for how many of the samples that it stands for its thread is still to be printed. */
    uint64_t sample_position;
    struct output sample_place;
    size_t places_owed;
};

static void add_file(struct dump *dump, const char *name, uint64_t start)
{
    vec_push(&dump->files, (struct stored_file){text_disarmed(xstrdup(name)), start});
}

/* A directory holds data, and then data.0, data.1 and so on. */
static void list_files(struct dump *dump)
{
    const char *path = dump->options.path;
    uint64_t start = 0;
    for (int number = -1; !dump->recording->is_pipe_format; number++) {
        AUTO_FREE char *name = number < 0 ? xasprintf("%s/data", path) : xasprintf("%s/data.%d", path, number);
        struct stat status;
        if (stat(name, &status) != 0)
            break;
        add_file(dump, name, start);
        start += (uint64_t)status.st_size;
    }
    if (!dump->files.count)
        add_file(dump, dump->recording->is_pipe_format ? "pipe" : path, 0);
}

struct dump *dump_new(struct reader *reader, const struct dump_options *options)
{
    struct dump *dump = xcalloc(1, sizeof *dump);
    dump->options = *options;
    dump->recording = reader_recording(reader);
    dump->stats = (struct stats){.recording = dump->recording, .is_for_dump = true};
    list_files(dump);
    dump->order = (struct record_order){.reader = reader, .in_file_order = options->in_file_order};
    dump->timeline = timeline_new(dump->recording, options->search, false);
    if (!options->with_stats)
        timeline_forgo_hindsight(dump->timeline);
    return dump;
}

void dump_free(struct dump *dump)
{
    if (dump->kernel)
        kernel_symbols_close(dump->kernel);
    timeline_free(dump->timeline);
    stats_free(&dump->stats);
    record_order_free(&dump->order);
    output_free(&dump->sample_place);
    vec_foreach (file, &dump->files)
        free(file->name);
    vec_free(&dump->files);
    free(dump);
}

static bool find_kernel_function(const void *context, uint64_t address, struct kernel_function *out)
{
    struct dump *dump = (struct dump *)context;
    const struct mapping *mapping = space_find(timeline_thread(dump->timeline, 0, 0, 0).kernel_space, address);
    if (mapping && mapping->module->kind == MODULE_KERNEL_SYMBOL) {
        *out = (struct kernel_function){mapping->module->name, mapping->module->symbol_start};
        return true;
    }
    if (mapping && !dump->has_sought_kernel) {
        dump->kernel = kernel_symbols_open(dump->options.search, timeline_kernel(dump->timeline));
        dump->has_sought_kernel = true;
    }
    struct symbol symbol;
    if (!mapping || !dump->kernel || !kernel_find_symbol(dump->kernel, address, &symbol))
        return false;
    *out = (struct kernel_function){symbol.name, symbol.start};
    return true;
}

static const char *file_of_sample(const struct thread_state *thread, const struct sample_fields *sample)
{
    bool is_kernel = sample->cpumode == PERF_RECORD_MISC_KERNEL;
    if (!is_kernel && sample->cpumode != PERF_RECORD_MISC_USER)
        return "[hypervisor]";
    const struct mapping *mapping = space_find(is_kernel ? thread->kernel_space : thread->space, sample->ip);
    if (!mapping)
        return "<not found>";
    return mapping->module->kind == MODULE_KERNEL_MODULE ? mapping->module->identity.path : mapping->module->path;
}

static void describe_place(struct dump *dump, const struct sample_fields *sample)
{
    struct output *text = &dump->sample_place;
    struct thread_state thread = timeline_thread(dump->timeline, sample->pid, sample->tid, 0);
    text->size = 0;
    if (thread.comm)
        output_printf(text, " ... thread: %s:%d\n", thread.comm, sample->tid);
    else
        output_printf(text, " ... thread: :%d:%d\n", sample->tid, sample->tid);
    output_text(text, " ...... dso: ");
    output_disarmed(text, file_of_sample(&thread, sample));
    output_char(text, '\n');
}

static void write_places(struct dump *dump, size_t most, struct output *out)
{
    for (; most && dump->places_owed; most--, dump->places_owed--)
        output_bytes(out, dump->sample_place.data, dump->sample_place.size);
}

/* The processor and the time, if any event has them. */
static void write_stamp(const struct dump *dump, const struct dumped_record *dumped, struct output *out)
{
    const struct recording *recording = dump->recording;
    uint32_t type = dumped->record->type;
    size_t known = recording->events.count;
    if (recording->is_pipe_format)
        known = min_u64(known, dump->described_events);
    if (type != PERF_RECORD_SAMPLE && (!known || !recording->events.items[0]->attr.sample_id_all)) {
        output_text(out, "-1 -1 ");
        return;
    }
    uint64_t fields = 0;
    for (size_t i = 0; i < known; i++)
        fields |= recording->events.items[i]->attr.sample_type;
    bool lacks_time = dumped->event && !(dumped->event->attr.sample_type & PERF_SAMPLE_TIME);
    if (fields & PERF_SAMPLE_CPU)
        output_printf(out, "%u ", (uint32_t)dumped->fields.cpu);
    if (fields & PERF_SAMPLE_TIME)
        output_printf(out, "%" PRIu64 " ", lacks_time ? UINT64_MAX : dumped->fields.time);
}

static void write_heading(const struct dump *dump, const struct dumped_record *dumped, struct output *out)
{
    const struct record *record = dumped->record;
    const struct stored_file *file = vec_last(&dump->files);
    while (file->start > dump->next->file_offset)
        file--;
    uint64_t offset = dump->next->file_offset - file->start - (dump->recording->is_pipe_format ? PREAMBLE_SIZE : 0);
    output_printf(out, "\n%#" PRIx64 "@%s [%#x]: event: %u\n", offset, file->name, record->size, record->type);
    dump_bytes(out, record);
    write_stamp(dump, dumped, out);
    output_printf(out, "%#" PRIx64 " [%#x]: ", offset, record->size);
    record_text_name(out, record->type);
}

static struct error *write_sample(struct dump *dump, struct dumped_record *dumped, size_t stands_for,
                                  struct output *out)
{
    struct error *damage = dumped->event ? sample_decode(dumped->event, dumped->record, &dumped->fields)
                                         : error_new("its id is that of no event");
    write_heading(dump, dumped, out);
    if (dumped->event)
        dump_sample(out, dump->recording, dumped->event, dumped->record, &dumped->fields, !damage);
    if (damage)
        return damage;
    describe_place(dump, &dumped->fields);
    dump->sample_position = dump->next->position;
    dump->places_owed = stands_for;
    return NULL;
}

static void write_trace(struct dump *dump, const struct record *record, struct output *out)
{
    struct cursor in = record_body(record);
    if (record->type == RECORD_AUXTRACE_INFO && !dump->options.hides_trace)
        dump->trace_kind = trace_kind_of(cursor_u32(&in));
    if (record->type == RECORD_AUXTRACE && dump->trace_kind && dump->next->payload_size) {
        output_text(out, ".\n");
        dump->trace_kind->dump(out, dump->next->payload, dump->next->payload_size);
    }
}

static struct error *write_other(struct dump *dump, struct dumped_record *dumped, struct output *out)
{
    if (dumped->event)
        error_free(sample_decode_trailer(dumped->event, dumped->record, &dumped->fields));
    write_heading(dump, dumped, out);
    dump->described_events += dumped->record->type == RECORD_ATTR;
    TRY(dump_details(out, dumped));
    write_trace(dump, dumped->record, out);
    return timeline_add(dump->timeline, dumped->record, 0);
}

static void write_next(struct dump *dump, struct output *out)
{
    const struct record *record = &dump->next->record;
    struct dumped_record dumped = {
        .record = record,
        .event = record->type < RECORD_FIRST_TOOL_TYPE ? record_event(dump->recording, record) : NULL,
        .is_for_report = dump->options.with_stats,
        .in_file_order = dump->options.in_file_order,
        .namer = {find_kernel_function, dump},
    };
    write_places(dump, SIZE_MAX, out);
    size_t stands_for = stats_add(&dump->stats, record);
    CLEANUP(error_freep) struct error *damage = NULL;
    if (record->type == PERF_RECORD_SAMPLE)
        damage = write_sample(dump, &dumped, stands_for, out);
    else if (!record_type_is_compressed(record->type))
        damage = write_other(dump, &dumped, out);
    if (damage)
        output_printf(out, " ... malformed: %s\n", damage->message);
    dump->next = NULL;
}

static bool has_next(struct dump *dump)
{
    if (!dump->next)
        dump->next = record_order_next(&dump->order);
    return dump->next;
}

/* A record that came too late for its round is dumped after its turn, so the wanted one may never be next. */
static bool is_next_later(const struct dump *dump, uint64_t time, uint64_t position)
{
    const struct ordered_record *next = dump->next;
    return next->time ? next->time > time : !time && next->position > position;
}

void dump_until(struct dump *dump, uint64_t time, uint64_t position, struct output *out)
{
    if (dump->options.in_file_order || !dump->recording->has_time_order)
        time = 0;
    bool is_there = position == dump->sample_position;
    while (!is_there && has_next(dump) && !is_next_later(dump, time, position)) {
        is_there = dump->next->position == position;
        write_next(dump, out);
    }
    write_places(dump, 1, out);
}

struct error *dump_finish(struct dump *dump, struct output *out)
{
    while (!out->failure && has_next(dump))
        write_next(dump, out);
    write_places(dump, SIZE_MAX, out);
    if (dump->options.with_stats)
        stats_print(&dump->stats, dump->options.skip_empty, out);
    struct error *failure = record_order_take_failure(&dump->order);
    if (failure)
        error_free(output_flush(out));
    return failure;
}

struct error *dump_write(struct reader *reader, const struct dump_options *options, struct output *out)
{
    CLEANUP(dump_freep) struct dump *dump = dump_new(reader, options);
    return dump_finish(dump, out);
}
