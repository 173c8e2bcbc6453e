#include "events/tracepoint_format.h"

#include "base/disarmed.h"
#include "base/parallel.h"
#include "events/tracepoint_vetting.h"
#include "perfdata/features.h"

struct known_format {
    struct tracepoint_format public; /* first, so that a pointer to it leads here */
    struct tracepoint_formats *set;
    struct format_source vetted; /* with no text if the format is unusable */
};

struct tracepoint_formats {
    const struct recording *recording;
    pthread_mutex_t lock; /* over all but a worker's own printer, and over the printers' serial calls */
    struct tracing_data data;
    enum format_verdict *verdicts; /* of each stored format */
    struct map known;              /* by id */
    struct arena arena;
    struct tracepoint_printer *examiner; /* vets formats and lists their fields */
    struct tracepoint_printer *printers[MAX_WORKERS];
};

struct tracepoint_formats *tracepoint_formats_new(const struct recording *recording)
{
    struct tracepoint_formats *formats = xcalloc(1, sizeof *formats);
    formats->recording = recording;
    pthread_mutex_init(&formats->lock, NULL);
    return formats;
}

void tracepoint_formats_free(struct tracepoint_formats *formats)
{
    if (!formats)
        return;
    for (size_t i = 0; i < MAX_WORKERS; i++)
        printer_free(formats->printers[i]);
    printer_free(formats->examiner);
    map_foreach (entry, &formats->known)
        free(((struct known_format *)entry->value.pointer)->vetted.text);
    map_free(&formats->known);
    free(formats->verdicts);
    tracing_data_free(&formats->data);
    arena_free(&formats->arena);
    pthread_mutex_destroy(&formats->lock);
    free(formats);
}

static size_t count_fields(const struct tep_format_field *field)
{
    size_t count = 0;
    for (; field; field = field->next)
        count++;
    return count;
}

static void copy_fields(struct tracepoint_field *out, const struct tep_format_field *field)
{
    for (; field; field = field->next)
        *out++ = (struct tracepoint_field){.name = field->name,
                                           .offset = (uint32_t)field->offset,
                                           .size = (uint32_t)field->size,
                                           .is_string = field->flags & TEP_FIELD_IS_STRING,
                                           .is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC,
                                           .is_relative = field->flags & TEP_FIELD_IS_RELATIVE};
}

static struct tracepoint_format describe(struct arena *arena, const struct tep_event *event)
{
    size_t own_count = count_fields(event->format.fields);
    size_t count = own_count + count_fields(event->format.common_fields);
    struct tracepoint_field *fields = arena_alloc(arena, count * sizeof *fields);
    copy_fields(fields, event->format.fields);
    copy_fields(fields + own_count, event->format.common_fields);
    return (struct tracepoint_format){event->system, event->name, fields, own_count, count};
}

static struct tep_event *add_vetted(struct tracepoint_printer *printer, const struct format_source *vetted)
{
    struct tep_event *event = printer_add(printer, vetted);
    if (!event)
        out_of_memory();
    return event;
}

static struct known_format *examine(struct tracepoint_formats *formats, uint64_t id)
{
    if (!formats->examiner) {
        const struct feature_section *section = &formats->recording->features->sections[FEATURE_TRACING_DATA];
        formats->data = tracing_data_parse(cursor_over(section->bytes, section->size));
        formats->examiner = printer_new(&formats->data);
        formats->verdicts = vet_all_formats(formats->examiner, &formats->data);
    }
    struct known_format *known = arena_new(&formats->arena, struct known_format);
    known->set = formats;
    map_set_pointer(&formats->known, id, known);
    vec_foreach (stored, &formats->data.formats) {
        if (stored->id != id)
            continue;
        known->vetted = vet_format(formats->examiner, stored, formats->verdicts[stored - formats->data.formats.items]);
        if (known->vetted.text)
            known->public = describe(&formats->arena, add_vetted(formats->examiner, &known->vetted));
        break;
    }
    return known;
}

const struct tracepoint_format *tracepoint_format_of(struct tracepoint_formats *formats, const struct event *event)
{
    if (event->attr.type != PERF_TYPE_TRACEPOINT || !features_has(formats->recording->features, FEATURE_TRACING_DATA))
        return NULL;
    SCOPED_LOCK(&formats->lock);
    const struct known_format *known = map_get(&formats->known, event->attr.config).pointer;
    if (!known)
        known = examine(formats, event->attr.config);
    return known->vetted.text ? &known->public : NULL;
}

static const struct known_format *known_format(const struct tracepoint_format *format)
{
    return (const struct known_format *)format;
}

static struct cursor payload_at(const struct tracepoint_format *format, const struct sample_fields *sample,
                                uint64_t offset)
{
    struct cursor payload = cursor_over(sample->raw, sample->raw_size);
    payload.swapped = known_format(format)->set->data.is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    cursor_bytes(&payload, offset);
    return payload;
}

const uint8_t *tracepoint_field_bytes(const struct tracepoint_format *format, const struct tracepoint_field *field,
                                      const struct sample_fields *sample, size_t *size)
{
    struct cursor in = payload_at(format, sample, field->offset);
    /* A last field of no size takes the rest. */
    *size = field->size ? field->size : cursor_left(&in);
    if (field->is_dynamic) {
        uint32_t place = cursor_u32(&in);
        if (in.failed)
            return NULL;
        in = payload_at(format, sample, (place & UINT16_MAX) + (field->is_relative ? cursor_offset(&in) : 0));
        *size = place >> 16;
    }
    const uint8_t *bytes = cursor_bytes(&in, *size);
    return in.failed || !sample->raw ? NULL : bytes;
}

static bool has_field(const struct tracepoint_format *format, const struct tracepoint_field *field,
                      const struct sample_fields *sample)
{
    size_t size;
    return tracepoint_field_bytes(format, field, sample, &size);
}

static bool is_whole(const struct tracepoint_format *format, const struct sample_fields *sample)
{
    for (size_t i = 0; i < format->field_count; i++)
        if (!has_field(format, &format->fields[i], sample))
            return false;
    struct cursor in = payload_at(format, sample, 0);
    return cursor_u16(&in) == known_format(format)->vetted.id;
}

static struct print_request prepare(const struct tracepoint_format *format, unsigned worker,
                                    const struct sample_fields *sample)
{
    const struct known_format *known = known_format(format);
    struct tracepoint_printer **printer = &known->set->printers[worker];
    struct tep_event *event = *printer ? printer_find(*printer, known->vetted.id) : NULL;
    if (!event) {
        SCOPED_LOCK(&known->set->lock);
        if (!*printer)
            *printer = printer_new(&known->set->data);
        event = add_vetted(*printer, &known->vetted);
    }
    return (struct print_request){.event = event, .sample = sample, .is_whole = is_whole(format, sample)};
}

static void submit(const struct tracepoint_format *format, unsigned worker, const struct print_request *request,
                   struct output *out)
{
    struct tracepoint_formats *set = known_format(format)->set;
    if (request->event->handler) {
        SCOPED_LOCK(&set->lock);
        printer_print(set->printers[worker], request, out);
    } else {
        printer_print(set->printers[worker], request, out);
    }
}

void tracepoint_print_field(const struct tracepoint_format *format, unsigned worker,
                            const struct tracepoint_field *field, const struct sample_fields *sample,
                            struct output *out)
{
    if (!has_field(format, field, sample))
        return;
    struct print_request request = prepare(format, worker, sample);
    size_t index = (size_t)(field - format->fields);
    bool is_own = index < format->own_field_count;
    request.field = is_own ? request.event->format.fields : request.event->format.common_fields;
    for (size_t i = is_own ? 0 : format->own_field_count; i < index; i++)
        request.field = request.field->next;
    submit(format, worker, &request, out);
}

static void print_remains(const struct tracepoint_format *format, unsigned worker, const struct sample_fields *sample,
                          struct output *out)
{
    output_text(out, "[DAMAGED PAYLOAD]");
    for (size_t i = 0; i < format->own_field_count; i++) {
        if (!has_field(format, &format->fields[i], sample))
            continue;
        output_printf_disarmed(out, " %s=", format->fields[i].name);
        tracepoint_print_field(format, worker, &format->fields[i], sample, out);
    }
}

static void print_payload(const struct tracepoint_format *format, unsigned worker, const struct print_request *request,
                          struct output *out)
{
    if (request->is_whole)
        submit(format, worker, request, out);
    else
        print_remains(format, worker, request->sample, out);
}

void tracepoint_print(const struct tracepoint_format *format, unsigned worker, const struct sample_fields *sample,
                      const struct kernel_namer *namer, struct output *out)
{
    struct print_request request = prepare(format, worker, sample);
    request.namer = namer;
    print_payload(format, worker, &request, out);
}

void tracepoint_print_fields(const struct tracepoint_format *format, unsigned worker,
                             const struct sample_fields *sample, struct output *out)
{
    struct print_request request = prepare(format, worker, sample);
    request.as_fields = true;
    print_payload(format, worker, &request, out);
}
