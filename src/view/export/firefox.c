#include "view/export/firefox.h"

#include "base/json_text.h"
#include "base/text.h"
#include "view/export/threads.h"
#include "view/flame/event_choice.h"

/* Written as null, or as -1 for a resource. */
#define NONE UINT32_MAX

/* The format wants a grey category, for its default. */
static const char *const colours[FLAME_KIND_COUNT] = {
    [FLAME_THREAD] = "grey",      [FLAME_NATIVE] = "yellow", [FLAME_INLINED] = "brown", [FLAME_PYTHON] = "green",
    [FLAME_JIT] = "purple",       [FLAME_KERNEL] = "orange", [FLAME_BLOCKED] = "blue",  [FLAME_RUNNABLE] = "lightblue",
    [FLAME_UNNAMED] = "darkgray", [FLAME_TRUNCATED] = "red",
};

/* A row of each table is a few numbers, and equal rows are one. */
struct function_row {
    uint32_t name, file, resource;
};

struct frame_row {
    uint32_t function, line, category;
};

struct stack_row {
    uint32_t prefix, frame, category;
};

/* Each thread has its own. */
struct tables {
    const struct stack_set *set;
    struct intern_table strings, resources, functions, frames, stacks;
    struct map row_by_frame, row_by_stack; /* plus one */
};

static void tables_free(struct tables *tables)
{
    intern_free(&tables->strings);
    intern_free(&tables->resources);
    intern_free(&tables->functions);
    intern_free(&tables->frames);
    intern_free(&tables->stacks);
    map_free(&tables->row_by_frame);
    map_free(&tables->row_by_stack);
}

static uint32_t string_index(struct tables *tables, const char *text)
{
    return text ? intern(&tables->strings, text, strlen(text)) : NONE;
}

static uint32_t frame_index(struct tables *tables, uint32_t number)
{
    uint64_t known = map_get(&tables->row_by_frame, number).number;
    if (known)
        return (uint32_t)(known - 1);
    const struct stack_frame *frame = stack_set_frame(tables->set, number);
    struct function_row function = {string_index(tables, frame->function), NONE, NONE};
    function.file = string_index(tables, frame->file);
    if (frame->module) {
        uint32_t name = string_index(tables, text_base_name(frame->module));
        function.resource = intern(&tables->resources, &name, sizeof name);
    }
    struct frame_row row = {intern(&tables->functions, &function, sizeof function), frame->line ? frame->line : NONE,
                            frame->kind};
    uint32_t index = intern(&tables->frames, &row, sizeof row);
    map_set_number(&tables->row_by_frame, number, (uint64_t)index + 1);
    return index;
}

static uint32_t stack_index(struct tables *tables, uint32_t number)
{
    uint64_t known = map_get(&tables->row_by_stack, number).number;
    if (known)
        return (uint32_t)(known - 1);
    const struct summed_stack *stack = &tables->set->stacks.items[number];
    uint32_t index = NONE;
    for (uint32_t i = stack->depth; i-- > 0;) {
        struct stack_row row = {index, frame_index(tables, stack->frames[i]),
                                stack_set_frame(tables->set, stack->frames[i])->kind};
        index = intern(&tables->stacks, &row, sizeof row);
    }
    map_set_number(&tables->row_by_stack, number, (uint64_t)index + 1);
    return index;
}

static void write_index(uint32_t index, const char *none, struct output *out)
{
    if (index == NONE)
        output_text(out, none);
    else
        output_unsigned(out, index, 0);
}

/* A member of each row, and `blank` where that is NONE. With SIZE_MAX for its offset, all are blank. */
struct column {
    const char *name, *blank;
    size_t offset;
};

#define CONSTANT(name, value)                                                                                          \
    {                                                                                                                  \
        name, value, SIZE_MAX                                                                                          \
    }

static const struct column stack_columns[] = {
    {"prefix", "null", offsetof(struct stack_row, prefix)},
    {"frame", "null", offsetof(struct stack_row, frame)},
    {"category", "0", offsetof(struct stack_row, category)},
    CONSTANT("subcategory", "0"),
    {0},
};

static const struct column frame_columns[] = {
    {"func", "null", offsetof(struct frame_row, function)},
    {"line", "null", offsetof(struct frame_row, line)},
    {"category", "0", offsetof(struct frame_row, category)},
    CONSTANT("subcategory", "0"),
    CONSTANT("address", "-1"),
    CONSTANT("inlineDepth", "0"),
    CONSTANT("nativeSymbol", "null"),
    CONSTANT("innerWindowID", "null"),
    CONSTANT("implementation", "null"),
    CONSTANT("column", "null"),
    {0},
};

static const struct column function_columns[] = {
    {"name", "null", offsetof(struct function_row, name)},
    {"fileName", "null", offsetof(struct function_row, file)},
    {"resource", "-1", offsetof(struct function_row, resource)},
    CONSTANT("isJS", "false"),
    CONSTANT("relevantForJS", "false"),
    CONSTANT("lineNumber", "null"),
    CONSTANT("columnNumber", "null"),
    {0},
};

static const struct column resource_columns[] = {
    {"name", "null", 0}, CONSTANT("lib", "null"), CONSTANT("host", "null"), CONSTANT("type", "1"), {0},
};

static void write_table(const char *name, const struct column *columns, const struct intern_table *rows,
                        struct output *out)
{
    output_printf(out, ",\n\"%s\":{\"length\":%zu", name, rows->values.count);
    for (const struct column *column = columns; column->name; column++) {
        output_printf(out, ",\"%s\":[", column->name);
        vec_foreach (row, &rows->values) {
            uint32_t value = NONE;
            if (column->offset != SIZE_MAX)
                memcpy(&value, (const char *)row->bytes + column->offset, sizeof value);
            output_text(out, row == rows->values.items ? "" : ",");
            write_index(value, column->blank, out);
        }
        output_char(out, ']');
    }
    output_char(out, '}');
}

static void write_milliseconds(uint64_t nanoseconds, struct output *out)
{
    stack_write_weight(&(struct stack_measure){.decimals = 6}, nanoseconds, out);
}

static bool tells_cpu_use(const struct stack_set *set)
{
    const struct stack_measure *measure = set->measures.items;
    return set->moments.count && (stack_measure_is_cpu(measure) || text_equals(measure->event, WALL_CLOCK_NAME));
}

/* It gives the height of a thread's track, and decides which threads are shown at first. */
static void write_cpu_use(const struct stack_set *set, const struct thread_run *run, struct output *out)
{
    output_text(out, "],\"threadCPUDelta\":[");
    vec_foreach (moment, &run->moments) {
        enum flame_kind leaf = stack_set_frame(set, set->stacks.items[moment->stack].frames[0])->kind;
        output_text(out, moment == run->moments.items ? "" : ",");
        output_unsigned(out, leaf == FLAME_BLOCKED || leaf == FLAME_RUNNABLE ? 0 : moment->weight, 0);
    }
}

static void write_samples(struct tables *tables, const struct thread_run *run, struct output *out)
{
    struct stack_measure measure = tables->set->measures.items[0];
    bool is_time = stack_measure_is_time(&measure);
    measure.decimals += is_time ? 6 : 0;
    output_printf(out, ",\n\"samples\":{\"length\":%zu,\"weightType\":\"%s\",\"stack\":[", run->moments.count,
                  is_time                              ? "tracing-ms"
                  : text_equals(measure.unit, "bytes") ? "bytes"
                                                       : "samples");
    vec_foreach (moment, &run->moments) {
        output_text(out, moment == run->moments.items ? "" : ",");
        write_index(stack_index(tables, moment->stack), "null", out);
    }
    output_text(out, "],\"time\":[");
    vec_foreach (moment, &run->moments) {
        output_text(out, moment == run->moments.items ? "" : ",");
        write_milliseconds(moment->time, out);
    }
    output_text(out, "],\"weight\":[");
    vec_foreach (moment, &run->moments) {
        output_text(out, moment == run->moments.items ? "" : ",");
        stack_write_weight(&measure, moment->weight, out);
    }
    if (tells_cpu_use(tables->set))
        write_cpu_use(tables->set, run, out);
    output_text(out, "]}");
}

/* After the thread that leads it, if that was sampled. */
static const char *process_name(const struct thread_runs *threads, const struct stack_thread *thread)
{
    vec_foreach (run, &threads->runs)
        if (thread->pid && run->thread->tid == thread->pid)
            return stack_thread_title(run->thread);
    return stack_thread_title(thread);
}

static void write_thread(const struct stack_set *set, const struct thread_run *run, const char *process,
                         struct output *out)
{
    const struct stack_thread *thread = run->thread;
    output_text(out, "{\"name\":");
    output_json_string(out, stack_thread_title(thread));
    output_text(out, ",\"processName\":");
    output_json_string(out, process);
    output_printf(out, ",\"pid\":\"%d\",\"tid\":%d,\"isMainThread\":%s", thread->pid, thread->tid,
                  thread->tid && thread->tid == thread->pid ? "true" : "false");
    output_text(out, ",\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
                     "\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[],\n"
                     "\"markers\":{\"length\":0,\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],\"phase\":[],"
                     "\"category\":[]},\n"
                     "\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}");
    CLEANUP(tables_free) struct tables tables = {set};
    write_samples(&tables, run, out);
    write_table("stackTable", stack_columns, &tables.stacks, out);
    write_table("frameTable", frame_columns, &tables.frames, out);
    write_table("funcTable", function_columns, &tables.functions, out);
    write_table("resourceTable", resource_columns, &tables.resources, out);
    output_text(out, ",\n\"stringArray\":[");
    vec_foreach (string, &tables.strings.values) {
        output_text(out, string == tables.strings.values.items ? "" : ",");
        output_json_string(out, string->bytes);
    }
    output_text(out, "]}");
}

static void write_meta(const struct stack_set *set, const char *title, struct output *out)
{
    const struct stack_measure *measure = set->measures.items;
    output_text(out, "\"meta\":{\"version\":29,\"preprocessedProfileVersion\":48,\"processType\":0,\"stackwalk\":1,"
                     "\"symbolicated\":true,\"usesOnlyOneStackType\":true,\"doesNotUseFrameImplementation\":true,"
                     "\"sourceCodeIsNotOnSearchfox\":true,\"importedFrom\":\"sear\",\"markerSchema\":[],\"product\":");
    output_json_string(out, title);
    if (tells_cpu_use(set))
        output_text(out, ",\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    output_text(out, ",\"startTime\":");
    write_milliseconds(set->start_ns, out);
    output_text(out, ",\"interval\":");
    write_milliseconds(measure && stack_measure_is_time(measure) && measure->period ? measure->period : 1000000, out);
    output_text(out, ",\n\"categories\":[");
    for (size_t kind = 0; kind < FLAME_KIND_COUNT; kind++)
        output_printf(out, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}", kind ? "," : "",
                      kind == FLAME_THREAD ? "Other" : flame_kind_names[kind], colours[kind]);
    output_text(out, "]}");
}

void firefox_write(const struct stack_set *set, const char *title, struct output *out)
{
    output_char(out, '{');
    write_meta(set, title, out);
    output_text(out, ",\n\"libs\":[],\"threads\":[");
    CLEANUP(thread_runs_free) struct thread_runs threads = thread_runs_of(set);
    vec_foreach (run, &threads.runs) {
        output_text(out, run == threads.runs.items ? "\n" : ",\n");
        write_thread(set, run, process_name(&threads, run->thread), out);
    }
    output_text(out, "]}\n");
}
