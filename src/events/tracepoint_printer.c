#include "events/tracepoint_printer.h"

#include "base/text.h"

#define CPU_LIMIT 8192

/* An event that prints one number. No payload has its id. */
#define CALCULATOR_FORMAT                                                                                              \
    "name: calculator\nID: 65536\nformat:\n"                                                                           \
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"                                           \
    "\tfield:int value;\toffset:4;\tsize:4;\tsigned:1;\n\n"                                                            \
    "print fmt: \"%llu\", REC->value\n"

struct tracepoint_printer {
    struct tep_handle *library;
    struct tep_plugin_list *plugins;
    struct tep_event *calculator;
    struct map events; /* by id */
    struct trace_seq text;
    struct tep_record record; /* its data is a copy of the payload, with zeros up to PAYLOAD_REACH */
    const struct print_request *request;
};

static char *name_function(void *context, unsigned long long *address, char **module)
{
    const struct kernel_namer *namer = ((struct tracepoint_printer *)context)->request->namer;
    struct kernel_function function;
    if (!namer || !namer->find(namer->context, *address, &function))
        return NULL;
    *address = function.start;
    *module = NULL;
    return (char *)function.name;
}

/* These are the strings that a %s of a kernel address stands for. */
static void add_kernel_strings(struct tep_handle *library, const struct cursor *list)
{
    AUTO_FREE char *lines = xstrndup((const char *)list->at, cursor_left(list));
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (!text_starts_with(line, " : \""))
            continue;
        /* The library strips the quotes and a last \n, and looks for that even before the start of a short text. */
        line += strlen(" : \"");
        int length = (int)strlen(line) - text_ends_with(line, "\"");
        AUTO_FREE char *quoted = xasprintf("\"%.*s%s\"", length, line, length < 2 ? "\\n" : "");
        tep_register_print_string(library, quoted, address);
    }
}

static struct tep_event *parse(struct tep_handle *library, const char *system, const char *text)
{
    struct tep_event *event = NULL;
    bool is_added = tep_parse_format(library, &event, text, strlen(text), system) == TEP_ERRNO__SUCCESS;
    return is_added && !(event->flags & TEP_EVENT_FL_FAILED) && event->print_fmt.format ? event : NULL;
}

struct tracepoint_printer *printer_new(const struct tracing_data *data)
{
    struct tracepoint_printer *printer = xcalloc(1, sizeof *printer);
    tep_set_loglevel(TEP_LOG_NONE);
    struct tep_handle *library = printer->library = tep_alloc();
    if (!library || tep_set_function_resolver(library, name_function, printer) != 0)
        out_of_memory();
    tep_set_flag(library, TEP_NSEC_OUTPUT);
    tep_set_file_bigendian(library, data->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_local_bigendian(library, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(library, data->long_size == sizeof(uint32_t) ? sizeof(uint32_t) : sizeof(uint64_t));
    add_kernel_strings(library, &data->printk_formats);
    printer->plugins = tep_load_plugins(library);
    printer->calculator = parse(library, "sear", CALCULATOR_FORMAT);
    if (!printer->calculator)
        out_of_memory();
    trace_seq_init(&printer->text);
    printer->record.data = xcalloc(PAYLOAD_REACH, 1);
    return printer;
}

void printer_free(struct tracepoint_printer *printer)
{
    if (!printer)
        return;
    tep_unload_plugins(printer->plugins, printer->library);
    tep_free(printer->library);
    map_free(&printer->events);
    trace_seq_destroy(&printer->text);
    free(printer->record.data);
    free(printer);
}

struct tep_event *printer_add(struct tracepoint_printer *printer, const struct format_source *format)
{
    struct tep_event *event = parse(printer->library, format->system, format->text);
    if (!event)
        return NULL;
    if (!format->has_print_format)
        event->flags |= (int)TEP_EVENT_FL_FAILED;
    map_set_pointer(&printer->events, format->id, event);
    return event;
}

struct tep_event *printer_find(const struct tracepoint_printer *printer, uint64_t id)
{
    return map_get(&printer->events, id).pointer;
}

static char *finish_text(struct tracepoint_printer *printer)
{
    trace_seq_terminate(&printer->text);
    if (printer->text.state != TRACE_SEQ__GOOD)
        out_of_memory();
    return printer->text.buffer;
}

/* Only the library's own arithmetic tells what it will do, and printing is the only way to reach that. */
static uint64_t evaluate(void *context, struct tep_print_arg *expression)
{
    struct tracepoint_printer *printer = context;
    struct tep_event *event = printer->request->event;
    struct tep_print_arg *operand = printer->calculator->print_fmt.args;
    const struct tep_event saved_event = *event;
    const struct tep_print_arg saved_operand = *operand;

    *operand = *expression;
    operand->next = NULL;
    event->print_fmt = printer->calculator->print_fmt;
    event->handler = NULL;
    trace_seq_reset(&printer->text);
    tep_print_event(printer->library, &printer->text, &printer->record, "%s", TEP_PRINT_INFO);
    *event = saved_event;
    /* The library may have reallocated a part of it. */
    operand->next = expression->next;
    *expression = *operand;
    *operand = saved_operand;
    return strtoull(finish_text(printer), NULL, 10);
}

static void run_request(struct tracepoint_printer *printer, const struct print_request *request)
{
    struct tep_event *event = request->event;
    struct tep_record *record = &printer->record;
    const struct guarded_payload payload = {request->sample->raw_size, evaluate, printer};
    int flags = event->flags;
    /* With this flag the library prints plain fields. */
    if (!request->is_whole || !guard_accepts_print_format(event, &payload))
        event->flags |= (int)TEP_EVENT_FL_FAILED;
    trace_seq_reset(&printer->text);
    if (request->field)
        tep_print_field_content(&printer->text, record->data, record->size, request->field);
    else if (request->as_fields)
        tep_record_print_fields(&printer->text, record, event);
    else
        tep_print_event(printer->library, &printer->text, record, "%s", TEP_PRINT_INFO);
    event->flags = flags;
}

/* A format may lay its text out in lines, and a message may end its line. No other string may start one. */
static void disarm(char *text, const struct print_request *request)
{
    const char *layout = request->field ? "" : request->event->print_fmt.format;
    size_t length = strlen(text);
    if (strstr(layout, "\\n") || strstr(layout, "\\t") || strpbrk(layout, "\n\t")) {
        text_disarm_lines(text, length);
        return;
    }
    bool ends_line = !request->field && text_ends_with(text, "\n");
    text_disarm(text);
    if (ends_line)
        text[length - 1] = '\n';
}

void printer_print(struct tracepoint_printer *printer, const struct print_request *request, struct output *out)
{
    const struct sample_fields *sample = request->sample;
    size_t size = min_u64(sample->raw_size, PAYLOAD_LIMIT);
    printer->request = request;
    printer->record.size = (int)size;
    printer->record.cpu = sample->cpu > 0 && sample->cpu < CPU_LIMIT ? sample->cpu : 0;
    memcpy(printer->record.data, sample->raw, size);
    run_request(printer, request);
    memset(printer->record.data, 0, size);
    printer->request = NULL;

    char *text = finish_text(printer);
    disarm(text, request);
    output_text(out, text);
}
