/* The payloads of tracepoints: whole, or a field at a time. */
#include "base/text.h"
#include "view/report/keys/cells.h"

#define RAW_SUFFIX "/raw"

struct field_key {
    struct sort_key key;
    const struct tracepoint_format *format;
    const struct tracepoint_field *field;
    const char *label; /* "NAME=", as it stands before the value in the printed payload; NULL for the raw value */
};

void find_trace_formats(const struct sort_order *order)
{
    struct key_state *state = order->state;
    if (state->tracepoints)
        return;
    const struct recording *recording = profile_recording(order->profile);
    state->tracepoints = tracepoint_formats_new(recording);
    state->trace_format_count = recording->events.count;
    state->trace_formats = arena_alloc(&state->arena, recording->events.count * sizeof(void *));
    vec_foreach (event, &recording->events)
        state->trace_formats[(*event)->index] = tracepoint_format_of(state->tracepoints, *event);
}

bool has_only_tracepoints(const struct sort_order *order)
{
    const struct recording *recording = profile_recording(order->profile);
    vec_foreach (event, &recording->events)
        if ((*event)->attr.type != PERF_TYPE_TRACEPOINT)
            return false;
    find_trace_formats(order);
    for (size_t i = 0; i < order->state->trace_format_count; i++)
        if (order->state->trace_formats[i])
            return true;
    return false;
}

static bool name_kernel_function(const void *context, uint64_t address, struct kernel_function *out)
{
    const struct observation *observation = context;
    const struct frame *frame = sample_frame_at(observation->sample, address);
    struct profile *profile = observation->order->profile;
    const struct function *function = frame->cpumode == PERF_RECORD_MISC_KERNEL ? frame_function(profile, frame) : NULL;
    if (function)
        *out = (struct kernel_function){function->name, address - (frame_address(profile, frame) - function->start)};
    return function;
}

/* The observation's worker, with an empty scratch output. */
static struct key_worker *fresh_worker(const struct observation *observation)
{
    struct key_worker *worker = &observation->order->state->workers.items[observation->worker];
    worker->scratch.size = 0;
    return worker;
}

static void print_payload(const struct observation *observation, const struct tracepoint_format *format,
                          struct output *out)
{
    tracepoint_print(format, observation->worker, &observation->sample->fields,
                     &(struct kernel_namer){name_kernel_function, observation}, out);
}

static struct key_value capture_trace(const struct observation *observation)
{
    const struct key_state *state = observation->order->state;
    const struct sample *sample = observation->sample;
    uint32_t event = sample->event->index;
    const struct tracepoint_format *format = event < state->trace_format_count ? state->trace_formats[event] : NULL;
    if (!format || !sample->fields.raw_size)
        return (struct key_value){"N/A"};

    struct key_worker *worker = fresh_worker(observation);
    if (observation->order->options.is_raw_trace)
        tracepoint_print_fields(format, observation->worker, &sample->fields, &worker->scratch);
    else
        print_payload(observation, format, &worker->scratch);
    return (struct key_value){intern_string(&worker->texts, output_string(&worker->scratch))};
}

/* Each worker has its own copy of a text. */
static struct cell identify_trace(const struct key_source *source)
{
    return (struct cell){{intern_string(&source->order->state->texts, source->captured.object)}};
}

/* Leaves only the rest of the word that starts with the label. False if there is no such word. */
static bool keep_labelled_word(struct output *text, const char *label)
{
    const char *word = output_string(text);
    while (!text_starts_with(word, label)) {
        word = strchr(word, ' ');
        if (!word)
            return false;
        word++;
    }
    word += strlen(label);
    text->size = strcspn(word, " ");
    memmove(text->data, word, text->size);
    return true;
}

static void print_field_value(const struct observation *observation, const struct field_key *key, struct output *out)
{
    /* A string is taken whole: its word in the printed payload would end at its first blank. */
    if (key->label && !key->field->is_string) {
        print_payload(observation, key->format, out);
        if (keep_labelled_word(out, key->label))
            return;
        out->size = 0;
    }
    tracepoint_print_field(key->format, observation->worker, key->field, &observation->sample->fields, out);
}

/* The object is the field's text, a zero byte and its data. The number is the size of that data. */
static struct key_value capture_field(const struct observation *observation)
{
    const struct field_key *key = (const struct field_key *)observation->key;
    if (observation->sample->event != key->key.event)
        return (struct key_value){0};

    struct key_worker *worker = fresh_worker(observation);
    print_field_value(observation, key, &worker->scratch);
    output_char(&worker->scratch, '\0');
    size_t size = 0;
    const uint8_t *bytes = tracepoint_field_bytes(key->format, key->field, &observation->sample->fields, &size);
    size = !bytes ? 0 : key->field->is_string ? strnlen((const char *)bytes, size) : size;
    output_bytes(&worker->scratch, bytes, size);
    uint32_t id = intern(&worker->texts, worker->scratch.data, worker->scratch.size);
    return (struct key_value){worker->texts.values.items[id].bytes, size};
}

static const char *data_after(const char *text)
{
    return text + strlen(text) + 1;
}

/* The identity is the data, and the detail its text and the least width of the column. */
static struct cell identify_field(const struct key_source *source)
{
    const char *text = source->captured.object;
    if (!text)
        return (struct cell){{""}, {""}};
    const struct tracepoint_field *field = ((const struct field_key *)source->key)->field;
    struct intern_table *texts = &source->order->state->texts;
    uint32_t id = intern(texts, data_after(text), source->captured.number);
    uint64_t width = field->is_string ? field->size : 2 + 2 * (uint64_t)field->size;
    return (struct cell){{texts->values.items[id].bytes, source->captured.number}, {text, min_u64(width, UINT16_MAX)}};
}

/* perf orders fields by their bytes, whatever those mean. */
static int compare_fields(const struct cell *a, const struct cell *b)
{
    int order = memcmp(b->identity.object, a->identity.object, min_u64(a->identity.number, b->identity.number));
    return order ? order : compare_numbers_downward(a, b);
}

static size_t field_width(const struct cell *cell)
{
    return max_u64(cell->detail.number, strlen(cell->detail.object));
}

static void print_field(const struct cell *cell, size_t width, struct output *out)
{
    output_printf(out, "%*.*s", (int)width, (int)width, (const char *)cell->detail.object);
}

static const struct cell_format field_format = {compare_fields, field_width, print_field, true};

const struct sort_key trace_keys[] = {
    {"trace", "Trace output", capture_trace, identify_trace, &unpadded_format},
    {0},
};

/* Which fields a word asks for. */
struct field_request {
    const struct event *event; /* NULL for all */
    const char *name;          /* "*" for all of an event's own */
    bool is_raw;
};

static const struct sort_key *new_field_key(struct key_state *state, const struct event *event,
                                            const struct tracepoint_field *field, bool is_raw)
{
    char *name = arena_strdup(&state->arena, field->name);
    text_disarm(name);
    struct field_key *key = arena_new(&state->arena, struct field_key);
    *key = (struct field_key){{name, name, capture_field, identify_field, &field_format, .event = event},
                              state->trace_formats[event->index],
                              field,
                              is_raw ? NULL : arena_printf(&state->arena, "%s=", name)};
    return &key->key;
}

static void add_fields(struct key_state *state, const struct event *event, const struct field_request *request,
                       key_list *out)
{
    const struct tracepoint_format *format = state->trace_formats[event->index];
    if (!format || (request->event && request->event != event))
        return;
    for (size_t i = 0; i < format->field_count; i++)
        if (text_equals(request->name, "*") ? i < format->own_field_count
                                            : text_equals(request->name, format->fields[i].name))
            vec_push(out, new_field_key(state, event, &format->fields[i], request->is_raw));
}

/* By "%NUMBER", by its whole name, or by a part of the name that no other event has. */
static struct error *find_event(const struct recording *recording, const char *name, const struct event **out)
{
    uint64_t number;
    if (*name == '%' && text_to_u64(name + 1, &number) && number - 1 < recording->events.count) {
        *out = recording->events.items[number - 1];
        return NULL;
    }
    size_t matches = 0;
    vec_foreach (event, &recording->events) {
        if (!strstr((*event)->name, name))
            continue;
        *out = *event;
        matches++;
        if (text_equals((*event)->name, name))
            return NULL;
    }
    if (matches == 1)
        return NULL;
    return error_hint(error_new("'%s' names %s of the recording", name, matches ? "several events" : "no event"),
                      "`sear evlist` lists them, and %%1 is the first.");
}

struct error *find_field_keys(const struct sort_order *order, const char *word, key_list *out)
{
    const struct recording *recording = profile_recording(order->profile);
    AUTO_FREE char *copy = xstrdup(word);
    struct field_request request = {.name = copy, .is_raw = order->options.is_raw_trace};
    if (text_ends_with(copy, RAW_SUFFIX)) {
        copy[strlen(copy) - strlen(RAW_SUFFIX)] = '\0';
        request.is_raw = true;
    }
    char *dot = strrchr(copy, '.');
    if (dot) {
        *dot = '\0';
        request.name = dot + 1;
        TRY(find_event(recording, copy, &request.event));
    } else if (text_equals(copy, "trace_fields")) {
        request.name = "*";
    }
    find_trace_formats(order);
    vec_foreach (event, &recording->events)
        add_fields(order->state, *event, &request, out);
    if (!out->count && text_equals(request.name, "*"))
        return error_new("the recording has no fields of tracepoints for the sort key '%s'", word);
    return NULL;
}
