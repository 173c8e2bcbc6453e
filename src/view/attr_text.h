/* An event's attribute as perf prints it: the fields that are set, with names for the numbers that have one. */
#pragma once

#include "base/output.h"
#include "perfdata/recording.h"

enum attr_layout {
    ATTR_LAYOUT_HEADER, /* "type = 1 (software), size = 136" */
    ATTR_LAYOUT_LIST,   /* "type: 1 (software), size: 136" */
    ATTR_LAYOUT_LINES   /* a whole line for each field, in two columns */
};

/* As in perf, the name after a PMU's or a tracepoint's number is the one that this machine gives that number.
 * The printer keeps what it has looked up. Start it as {.layout = ...}. */
struct attr_printer {
    enum attr_layout layout;
    struct map pmus, tracepoints;
    bool has_read_pmus, has_read_tracepoints;
    struct arena arena;
};

void attr_print(struct attr_printer *printer, const union event_attr *attr, struct output *out);

/* Fit for CLEANUP(attr_printer_free). */
void attr_printer_free(struct attr_printer *printer);
