#include "view/export/from_pprof.h"

#include <inttypes.h>

#include "base/disarmed.h"
#include "base/text.h"
#include "perfdata/python_mark.h"
#include "view/export/pprof_file.h"
#include "view/flame/kind.h"

enum {
    LARGEST_FILE = 1 << 28,
    MOST_TYPES = 256,
    MOST_FRAMES = 1 << 16, /* in one stack */
    /* In all stacks of all types, which a small file could otherwise multiply without end. */
    MOST_FRAMES_IN_ALL = 1 << 28,
    NO_MEASURE = MOST_TYPES
};

struct column {
    struct stack_measure measure;
    const char *type;
    uint32_t index; /* in the set, or NO_MEASURE */
    bool has_weight;
};

struct span {
    uint32_t first, count;
};

struct importer {
    struct stack_set *set;
    const struct text_source *source;
    struct stack_detail detail;
    struct pprof_file file;
    VEC(const char *) strings;
    VEC(struct column) columns;
    bool has_counts; /* in the first column */
    VEC(struct span) locations;
    VEC(uint32_t) location_frames;
    const struct decoder *input;
    uint64_t frames_in_samples, frames_in_all;

    /* Of the sample at hand. */
    VEC(uint64_t) ids, values;
    VEC(uint32_t) frames;
    struct stack_thread thread;
};

static void importer_free(struct importer *importer)
{
    pprof_file_free(&importer->file);
    vec_free(&importer->strings);
    vec_free(&importer->columns);
    vec_free(&importer->locations);
    vec_free(&importer->location_frames);
    vec_free(&importer->ids);
    vec_free(&importer->values);
    vec_free(&importer->frames);
}

static void read_strings(struct importer *importer)
{
    vec_foreach (entry, &importer->file.tables[PPROF_STRING].entries) {
        AUTO_FREE char *text = text_disarmed(xstrndup((const char *)entry->at, cursor_left(entry)));
        vec_push(&importer->strings, *text ? stack_set_string(importer->set, text) : NULL);
    }
}

/* NULL for the empty string. */
static struct error *string_at(const struct importer *importer, uint64_t index, const char **text)
{
    if (index >= importer->strings.count)
        return error_new("it refers to string %" PRIu64 ", which it does not hold", index);
    *text = importer->strings.items[index];
    return NULL;
}

static struct error *read_entry(const struct importer *importer, enum pprof_profile_field table, uint64_t id,
                                struct pprof_message *message)
{
    size_t index = 0;
    TRY(pprof_file_find(&importer->file, table, id, &index));
    return pprof_message_read(importer->file.tables[table].entries.items[index], message);
}

static enum flame_kind kind_of(const struct stack_frame *frame)
{
    const char *module = frame->module ? frame->module : "";
    if (text_starts_with(module, "[kernel.") || text_ends_with(module, ".ko"))
        return FLAME_KERNEL;
    enum flame_kind plain = frame->name[0] == '['                    ? FLAME_UNNAMED
                            : text_starts_with(module, "/tmp/perf-") ? FLAME_JIT
                            : frame->is_inlined                      ? FLAME_INLINED
                                                                     : FLAME_NATIVE;
    return flame_kind_of_name(frame->name, strlen(frame->name), plain);
}

static void add_frame(struct importer *importer, struct stack_frame frame)
{
    const char *module = frame.module ? text_base_name(frame.module) : "[unknown]";
    AUTO_FREE char *bracketed = xasprintf(module[0] == '[' ? "%s" : "[%s]", module);
    frame.name = frame.function = frame.function ? frame.function : frame.symbol ? frame.symbol : bracketed;
    frame.kind = kind_of(&frame);
    bool is_python = frame.kind == FLAME_PYTHON && frame.symbol && frame.symbol != frame.name && frame.file;
    AUTO_FREE char *with_line = is_python ? python_frame_name(frame.symbol, frame.file, frame.line) : NULL;
    if (is_python) {
        frame.name = with_line;
    } else if (!importer->detail.lines) {
        frame.file = NULL;
        frame.line = 0;
    }
    vec_push(&importer->location_frames, stack_set_add_frame(importer->set, frame));
}

static struct error *read_line(const struct importer *importer, struct cursor in, struct stack_frame *frame)
{
    struct pprof_message line, function;
    TRY(pprof_message_read(in, &line));
    TRY(read_entry(importer, PPROF_FUNCTION, line.numbers[PPROF_LINE_FUNCTION], &function));
    frame->line = line.numbers[PPROF_LINE_NUMBER] <= UINT32_MAX ? (uint32_t)line.numbers[PPROF_LINE_NUMBER] : 0;
    TRY(string_at(importer, function.numbers[PPROF_FUNCTION_NAME], &frame->function));
    TRY(string_at(importer, function.numbers[PPROF_FUNCTION_SYMBOL], &frame->symbol));
    return string_at(importer, function.numbers[PPROF_FUNCTION_FILE], &frame->file);
}

static struct error *read_place(const struct importer *importer, struct cursor in, struct stack_frame *frame)
{
    struct pprof_message location, mapping;
    TRY(pprof_message_read(in, &location));
    if (!location.numbers[PPROF_LOCATION_MAPPING])
        return NULL;
    TRY(read_entry(importer, PPROF_MAPPING, location.numbers[PPROF_LOCATION_MAPPING], &mapping));
    if (importer->detail.offsets)
        frame->offset = location.numbers[PPROF_LOCATION_ADDRESS] - mapping.numbers[PPROF_MAPPING_START] +
                        mapping.numbers[PPROF_MAPPING_OFFSET];
    TRY(string_at(importer, mapping.numbers[PPROF_MAPPING_FILE], &frame->module));
    return string_at(importer, mapping.numbers[PPROF_MAPPING_BUILD_ID], &frame->build_id);
}

static struct error *read_location(struct importer *importer, struct cursor in)
{
    struct stack_frame frame = {0};
    TRY(read_place(importer, in, &frame));
    struct span span = {(uint32_t)importer->location_frames.count, 1};
    bool has_line = false;
    for (struct protobuf_field field; protobuf_next(&in, &field);) {
        if (field.id != PPROF_LOCATION_LINE)
            continue;
        if (has_line) {
            frame.is_inlined = true;
            add_frame(importer, frame);
            span.count++;
        }
        has_line = true;
        TRY(read_line(importer, field.bytes, &frame));
    }
    frame.is_inlined = false;
    add_frame(importer, frame);
    vec_push(&importer->locations, span);
    return NULL;
}

static struct error *read_label(struct importer *importer, struct cursor in)
{
    struct pprof_message label;
    const char *key = NULL;
    TRY(pprof_message_read(in, &label));
    TRY(string_at(importer, label.numbers[PPROF_LABEL_KEY], &key));
    if (key && text_equals(key, PPROF_PID_LABEL))
        importer->thread.pid = (int32_t)label.numbers[PPROF_LABEL_NUMBER];
    if (key && text_equals(key, PPROF_TID_LABEL))
        importer->thread.tid = (int32_t)label.numbers[PPROF_LABEL_NUMBER];
    if (key && text_equals(key, PPROF_THREAD_LABEL))
        return string_at(importer, label.numbers[PPROF_LABEL_TEXT], &importer->thread.name);
    return NULL;
}

static struct error *read_sample(struct importer *importer, struct cursor in)
{
    importer->ids.count = importer->values.count = 0;
    importer->thread = (struct stack_thread){0};
    for (struct protobuf_field field; protobuf_next(&in, &field);) {
        if (field.id == PPROF_SAMPLE_LABEL)
            TRY(read_label(importer, field.bytes));
        if (field.id != PPROF_SAMPLE_LOCATIONS && field.id != PPROF_SAMPLE_VALUES)
            continue;
        __auto_type numbers = field.id == PPROF_SAMPLE_VALUES ? &importer->values : &importer->ids;
        if (!field.has_bytes)
            vec_push(numbers, field.number);
        while (cursor_left(&field.bytes) && numbers->count <= MOST_FRAMES)
            vec_push(numbers, cursor_uleb128(&field.bytes));
        TRY(cursor_error(&field.bytes, "pprof sample"));
    }
    TRY(cursor_error(&in, "pprof sample"));
    if (importer->values.count != importer->columns.count)
        return error_new("a sample has %zu values for %zu sample types", importer->values.count,
                         importer->columns.count);
    return NULL;
}

static struct error *gather_frames(struct importer *importer)
{
    importer->frames.count = 0;
    vec_foreach (id, &importer->ids) {
        size_t index = 0;
        TRY(pprof_file_find(&importer->file, PPROF_LOCATION, *id, &index));
        struct span span = importer->locations.items[index];
        if (importer->frames.count + span.count > MOST_FRAMES)
            return error_new("its stacks are deeper than those of any program");
        for (uint32_t i = span.first; i < span.first + span.count; i++)
            vec_push(&importer->frames, importer->location_frames.items[i]);
    }
    if (!importer->frames.count)
        vec_push(&importer->frames, stack_set_add_frame(importer->set, (struct stack_frame){"[unknown]", "[unknown]",
                                                                                            .kind = FLAME_UNNAMED}));
    return NULL;
}

static struct error *add_sample(struct importer *importer, struct cursor in)
{
    TRY(read_sample(importer, in));
    TRY(gather_frames(importer));
    importer->frames_in_samples += importer->frames.count;
    TRY(decoder_check_frames(decoder_stored_size(importer->input), importer->frames_in_samples));
    importer->frames_in_all += importer->frames.count;
    if (importer->frames_in_all > MOST_FRAMES_IN_ALL)
        return error_new("its stacks have more frames than sear can hold");
    if (!importer->detail.thread_ids)
        importer->thread.pid = importer->thread.tid = 0;
    const uint64_t *values = importer->values.items;
    struct summed_stack stack = {importer->frames.items, (uint32_t)importer->frames.count,
                                 stack_set_add_thread(importer->set, importer->thread),
                                 .count = importer->has_counts ? values[0] : 0};
    for (size_t i = 0; i < importer->columns.count; i++) {
        stack.measure = importer->columns.items[i].index;
        stack.weight = values[i];
        if (stack.measure == NO_MEASURE || !stack.weight)
            continue;
        if (stack.weight > INT64_MAX)
            return error_new("it has negative values, as a difference of two profiles does");
        importer->frames_in_all += stack.depth;
        stack_set_add(importer->set, stack);
    }
    return NULL;
}

static struct error *read_type(const struct importer *importer, struct cursor in, struct column *column)
{
    struct pprof_message message;
    const char *type = NULL, *unit = NULL;
    TRY(pprof_message_read(in, &message));
    TRY(string_at(importer, message.numbers[PPROF_TYPE_NAME], &type));
    TRY(string_at(importer, message.numbers[PPROF_TYPE_UNIT], &unit));
    type = type ? type : PPROF_UNKNOWN_TYPE;
    *column = (struct column){{type, unit ? unit : STACK_UNIT_COUNT}, type, NO_MEASURE};
    if (text_equals(type, PPROF_CPU_TYPE) && stack_measure_is_time(&column->measure))
        column->measure.event = "cpu-clock";
    return NULL;
}

static struct error *read_columns(struct importer *importer)
{
    const struct pprof_file *file = &importer->file;
    struct column column, period = {.type = ""};
    vec_foreach (entry, &file->tables[PPROF_PERIOD_TYPE].entries)
        TRY(read_type(importer, *entry, &period));
    vec_foreach (entry, &file->tables[PPROF_SAMPLE_TYPE].entries) {
        TRY(read_type(importer, *entry, &column));
        column.measure.period = text_equals(column.type, period.type) ? file->profile.numbers[PPROF_PERIOD] : 0;
        vec_push(&importer->columns, column);
    }
    if (!importer->columns.count || importer->columns.count > MOST_TYPES)
        return error_new("it has %zu sample types", importer->columns.count);
    importer->has_counts =
        importer->columns.count > 1 && text_equals(importer->columns.items[0].type, PPROF_COUNTS_TYPE);
    vec_foreach (entry, &file->tables[PPROF_SAMPLE].entries) {
        TRY(read_sample(importer, *entry));
        for (size_t i = 0; i < importer->values.count; i++)
            importer->columns.items[i].has_weight |= importer->values.items[i] != 0;
    }
    return NULL;
}

static void take_column(struct importer *importer, struct column *column)
{
    if (column->index != NO_MEASURE || !column->has_weight)
        return;
    struct stack_measure measure = column->measure;
    if (importer->columns.count == 1 && text_equals(column->type, PPROF_UNKNOWN_TYPE))
        measure.event = NULL;
    column->index = stack_set_add_measure(importer->set, measure);
}

static struct error *take_named_column(struct importer *importer, const char *wanted)
{
    CLEANUP(output_free) struct output types = {0};
    struct column *found = NULL;
    vec_foreach (column, &importer->columns) {
        if (text_equals(column->type, wanted) || (!found && flame_event_is(column->measure.event, wanted)))
            found = column;
        output_printf(&types, "%s'%s'", types.size ? ", " : "", column->type);
    }
    if (!found)
        return error_hint(error_new("it has no sample type '%s'", wanted), "It has %s.", output_string(&types));
    take_column(importer, found);
    return NULL;
}

/* As in pprof, the default is the type that the file names, or else the last. */
static struct error *take_columns(struct importer *importer)
{
    if (importer->source->choice.event)
        return take_named_column(importer, importer->source->choice.event);
    const char *default_type = NULL;
    TRY(string_at(importer, importer->file.profile.numbers[PPROF_DEFAULT_TYPE], &default_type));
    struct column *first = vec_last(&importer->columns);
    vec_foreach (column, &importer->columns)
        first = column->type == default_type ? column : first;
    take_column(importer, first);
    for (size_t i = importer->has_counts; i < importer->columns.count; i++)
        take_column(importer, &importer->columns.items[i]);
    return NULL;
}

static struct error *import(struct importer *importer, struct decoder *input)
{
    const struct stream *window = &input->window;
    for (size_t had = 0; had < stream_size(window);) {
        had = stream_size(window);
        if (had > LARGEST_FILE)
            return error_new("it holds more than %d MiB", LARGEST_FILE >> 20);
        TRY(decoder_fill(input, min_u64(2 * had, LARGEST_FILE + 1)));
    }
    TRY(pprof_file_read(&importer->file, window->at, stream_size(window)));
    importer->set->start_ns = importer->file.profile.numbers[PPROF_START];
    importer->set->duration_ns = importer->file.profile.numbers[PPROF_DURATION];
    read_strings(importer);
    TRY(read_columns(importer));
    TRY(take_columns(importer));
    vec_foreach (entry, &importer->file.tables[PPROF_LOCATION].entries)
        TRY(read_location(importer, *entry));
    vec_foreach (entry, &importer->file.tables[PPROF_SAMPLE].entries)
        TRY(add_sample(importer, *entry));
    return NULL;
}

struct error *stacks_from_pprof(struct stack_set *set, struct decoder *input, const struct text_source *source,
                                struct stack_detail detail)
{
    const char *option = text_source_unmet_option(source, FACT_EVENT);
    if (option)
        return error_new("cannot apply %s: %s is a pprof file, whose samples are summed already", option, source->name);
    CLEANUP(importer_free) struct importer importer = {set, source, detail, .input = input};
    return error_wrap(import(&importer, input), "cannot read the pprof file %s", source->name);
}
