/* One record as -D prints it, where that needs no knowledge of other records. */
#pragma once

#include "view/record_text.h"

/* In hexadecimal and as text, sixteen bytes to a line. */
void dump_bytes(struct output *out, const struct record *record);

struct dumped_record {
    const struct record *record;
    const struct event *event;   /* NULL for a tool's record, and for one with the id of no event */
    struct sample_fields fields; /* of a sample, or from the trailer */
    bool is_for_report;          /* `report` and `script` differ in what they call "unhandled" */
    bool in_file_order;
    struct kernel_namer namer;
};

/* All that follows the name of a record that is no sample. As in perf, it may lack a newline. */
MUST_USE struct error *dump_details(struct output *out, const struct dumped_record *dumped);
