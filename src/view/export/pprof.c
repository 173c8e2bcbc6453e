#include "view/export/pprof.h"

#include "base/leb128.h"
#include "base/utf8.h"
#include "view/export/pprof_fields.h"
#include "view/export/protobuf.h"

struct mapping_use {
    const struct stack_frame *frame; /* any one in it */
    uint64_t last_offset;
    bool has_lines;
};

/* An id is the number in its table plus one. */
struct writer {
    const struct stack_set *set;
    struct output *out;
    bool has_counts;
    struct intern_table strings, functions;
    struct intern_table locations; /* runs of frames: a function after those that are inlined into it */
    struct intern_table mapping_names;
    VEC(struct mapping_use) mappings;
    struct output message, part, text;
};

static void writer_free(struct writer *writer)
{
    intern_free(&writer->strings);
    intern_free(&writer->functions);
    intern_free(&writer->locations);
    intern_free(&writer->mapping_names);
    vec_free(&writer->mappings);
    output_free(&writer->message);
    output_free(&writer->part);
    output_free(&writer->text);
}

static uint32_t string_index(struct writer *writer, const char *text)
{
    return text ? intern(&writer->strings, text, strlen(text)) : 0;
}

/* Readers of protocol buffers refuse a whole file for one string that is not UTF-8. */
static void write_string(struct writer *writer, struct interned string)
{
    for (const char *at = string.bytes, *end = at + string.size; at < end;) {
        size_t size = utf8_printable_size(at, (size_t)(end - at));
        if (size)
            output_bytes(&writer->text, at, size);
        else
            output_text(&writer->text, "\ufffd");
        at += max_u64(size, 1);
    }
    protobuf_put_part(writer->out, PPROF_STRING, &writer->text);
}

static const char *type_name(const struct stack_set *set, const struct stack_measure *measure)
{
    if (stack_set_is_first_cpu_time(set, measure))
        return PPROF_CPU_TYPE;
    return measure->event ? measure->event : PPROF_UNKNOWN_TYPE;
}

static void write_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    protobuf_put_number(&writer->message, PPROF_TYPE_NAME, string_index(writer, name));
    protobuf_put_number(&writer->message, PPROF_TYPE_UNIT, string_index(writer, unit));
    protobuf_put_part(writer->out, field, &writer->message);
}

static void write_types(struct writer *writer)
{
    const struct stack_set *set = writer->set;
    if (writer->has_counts || !set->measures.count)
        write_type(writer, PPROF_SAMPLE_TYPE, PPROF_COUNTS_TYPE, STACK_UNIT_COUNT);
    vec_foreach (measure, &set->measures)
        write_type(writer, PPROF_SAMPLE_TYPE, type_name(set, measure), measure->unit);
    if (!set->measures.count)
        return;
    const struct stack_measure *first = set->measures.items;
    write_type(writer, PPROF_PERIOD_TYPE, type_name(set, first), first->unit);
    protobuf_put_number(writer->out, PPROF_PERIOD, first->period);
    if (set->measures.count > 1)
        protobuf_put_number(writer->out, PPROF_DEFAULT_TYPE, string_index(writer, type_name(set, first)));
}

static void put_label(struct writer *writer, const char *key, unsigned field, uint64_t value)
{
    if (!value)
        return;
    protobuf_put_number(&writer->part, PPROF_LABEL_KEY, string_index(writer, key));
    protobuf_put_number(&writer->part, field, value);
    protobuf_put_part(&writer->message, PPROF_SAMPLE_LABEL, &writer->part);
}

static void put_locations(struct writer *writer, const struct summed_stack *stack)
{
    for (uint32_t first = 0, last = 0; last < stack->depth; last++) {
        if (stack_set_frame(writer->set, stack->frames[last])->is_inlined && last + 1 < stack->depth)
            continue;
        uint32_t number = intern(&writer->locations, stack->frames + first, (last + 1 - first) * sizeof(uint32_t));
        output_uleb128(&writer->part, (uint64_t)number + 1);
        first = last + 1;
    }
    protobuf_put_part(&writer->message, PPROF_SAMPLE_LOCATIONS, &writer->part);
}

static void write_sample(struct writer *writer, const struct summed_stack *stack)
{
    const struct stack_set *set = writer->set;
    put_locations(writer, stack);
    uint64_t scale = flame_scale(&(struct flame_measure){.decimals = set->measures.items[stack->measure].decimals});
    if (writer->has_counts)
        output_uleb128(&writer->part, min_u64(stack->count, INT64_MAX));
    for (size_t i = 0; i < set->measures.count; i++)
        output_uleb128(&writer->part, i == stack->measure ? min_u64(stack->weight / scale, INT64_MAX) : 0);
    protobuf_put_part(&writer->message, PPROF_SAMPLE_VALUES, &writer->part);

    const struct stack_thread *thread = stack_set_thread(set, stack->thread);
    put_label(writer, PPROF_THREAD_LABEL, PPROF_LABEL_TEXT, string_index(writer, thread->name));
    put_label(writer, PPROF_PID_LABEL, PPROF_LABEL_NUMBER, (uint64_t)thread->pid);
    put_label(writer, PPROF_TID_LABEL, PPROF_LABEL_NUMBER, (uint64_t)thread->tid);
    protobuf_put_part(writer->out, PPROF_SAMPLE, &writer->message);
}

static uint64_t use_mapping(struct writer *writer, const struct stack_frame *frame)
{
    if (!frame->module)
        return 0;
    const char *names[] = {frame->module, frame->build_id};
    uint32_t number = intern(&writer->mapping_names, (const void *)names, sizeof names);
    if (number == writer->mappings.count)
        vec_push(&writer->mappings, (struct mapping_use){frame});
    struct mapping_use *use = &writer->mappings.items[number];
    use->last_offset = max_u64(use->last_offset, frame->offset);
    use->has_lines |= frame->line != 0;
    return (uint64_t)number + 1;
}

/* pprof shortens a name that equals its symbol as if it were C++, so such a symbol is left out. */
static uint64_t use_function(struct writer *writer, const struct stack_frame *frame)
{
    uint32_t strings[] = {string_index(writer, frame->function),
                          string_index(writer, frame->symbol == frame->function ? NULL : frame->symbol),
                          string_index(writer, frame->file)};
    return (uint64_t)intern(&writer->functions, strings, sizeof strings) + 1;
}

static void write_location(struct writer *writer, size_t number)
{
    struct interned run = writer->locations.values.items[number];
    const uint32_t *frames = run.bytes;
    size_t count = run.size / sizeof *frames;
    const struct stack_frame *host = stack_set_frame(writer->set, frames[count - 1]);
    protobuf_put_number(&writer->message, PPROF_ID, number + 1);
    protobuf_put_number(&writer->message, PPROF_LOCATION_MAPPING, use_mapping(writer, host));
    protobuf_put_number(&writer->message, PPROF_LOCATION_ADDRESS, host->offset);
    for (size_t i = 0; i < count; i++) {
        const struct stack_frame *frame = stack_set_frame(writer->set, frames[i]);
        protobuf_put_number(&writer->part, PPROF_LINE_FUNCTION, use_function(writer, frame));
        protobuf_put_number(&writer->part, PPROF_LINE_NUMBER, frame->line);
        protobuf_put_part(&writer->message, PPROF_LOCATION_LINE, &writer->part);
    }
    protobuf_put_part(writer->out, PPROF_LOCATION, &writer->message);
}

static void write_function(struct writer *writer, size_t number)
{
    const uint32_t *strings = writer->functions.values.items[number].bytes;
    protobuf_put_number(&writer->message, PPROF_ID, number + 1);
    protobuf_put_number(&writer->message, PPROF_FUNCTION_NAME, strings[0]);
    protobuf_put_number(&writer->message, PPROF_FUNCTION_SYMBOL, strings[1]);
    protobuf_put_number(&writer->message, PPROF_FUNCTION_FILE, strings[2]);
    protobuf_put_part(writer->out, PPROF_FUNCTION, &writer->message);
}

/* Each file is mapped whole at address zero, so that an address is an offset and processes add up. */
static void write_mapping(struct writer *writer, size_t number)
{
    const struct mapping_use *use = &writer->mappings.items[number];
    struct output *message = &writer->message;
    protobuf_put_number(message, PPROF_ID, number + 1);
    protobuf_put_number(message, PPROF_MAPPING_LIMIT, use->last_offset + 1);
    protobuf_put_number(message, PPROF_MAPPING_FILE, string_index(writer, use->frame->module));
    protobuf_put_number(message, PPROF_MAPPING_BUILD_ID, string_index(writer, use->frame->build_id));
    protobuf_put_number(message, PPROF_MAPPING_HAS_FUNCTIONS, true);
    protobuf_put_number(message, PPROF_MAPPING_HAS_FILES, use->has_lines);
    protobuf_put_number(message, PPROF_MAPPING_HAS_LINES, use->has_lines);
    protobuf_put_number(message, PPROF_MAPPING_HAS_INLINES, use->has_lines);
    protobuf_put_part(writer->out, PPROF_MAPPING, message);
}

void pprof_write(const struct stack_set *set, size_t first, size_t count, struct output *out)
{
    CLEANUP(writer_free) struct writer writer = {set, out, stack_set_knows_counts(set)};
    string_index(&writer, "");
    write_types(&writer);
    protobuf_put_number(out, PPROF_START, set->start_ns);
    protobuf_put_number(out, PPROF_DURATION, set->duration_ns);
    for (size_t i = first; i < first + count; i++)
        write_sample(&writer, &set->stacks.items[i]);
    for (size_t i = 0; i < writer.locations.values.count; i++)
        write_location(&writer, i);
    for (size_t i = 0; i < writer.functions.values.count; i++)
        write_function(&writer, i);
    for (size_t i = 0; i < writer.mappings.count; i++)
        write_mapping(&writer, i);
    vec_foreach (string, &writer.strings.values)
        write_string(&writer, *string);
}
