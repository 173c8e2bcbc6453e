/* One handle of libtraceevent, with its plugins, for use by one thread at a time.
 * The library's parser and its plugins have global state: calls marked "serial" must not overlap in any threads. */
#pragma once

#include "events/tracepoint_format.h"
#include "events/tracepoint_guard.h"
#include "perfdata/tracing_data.h"

/* Both are serial. */
NEVER_NULL struct tracepoint_printer *printer_new(const struct tracing_data *data);
void printer_free(struct tracepoint_printer *printer);

struct format_source {
    uint64_t id;
    const char *system;
    char *text;
    bool has_print_format; /* otherwise only its fields are used */
};

/* Serial, and only for a text that has been vetted. The event lives as long as the printer. NULL if it is refused. */
struct tep_event *printer_add(struct tracepoint_printer *printer, const struct format_source *format);

/* NULL if it has not been added. */
struct tep_event *printer_find(const struct tracepoint_printer *printer, uint64_t id);

/* With `field`, that alone; with `as_fields`, all of them; otherwise what the print format says. */
struct print_request {
    struct tep_event *event;
    const struct sample_fields *sample;
    bool is_whole; /* the payload is this event's, and has every field */
    const struct kernel_namer *namer;
    bool as_fields;
    struct tep_format_field *field;
};

/* Serial if the event has a plugin's handler. A payload that is not whole allows only a field that it has. */
void printer_print(struct tracepoint_printer *printer, const struct print_request *request, struct output *out);
