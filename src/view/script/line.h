/* What the printers of fields work with. Private to this folder. */
#pragma once

#include "view/script/frame_text.h"
#include "view/script/script.h"

/* How one worker prints the records of one event. */
struct layout {
    field_set fields;
    field_printer *printers[FIELD_COUNT];
    size_t printer_count;
    size_t context_printer_count; /* the first ones, which serve every kind of record */
    bool has_call_chain;
    struct output event_label;
    struct frame_texts *plain_frames, *expanded_frames;
};

/* What earlier lines leave to later ones. It is true only where one worker sees every record. */
struct history {
    uint64_t origin; /* of relative times; 0 before the first sample */
    size_t widest_data_source;
};

struct line {
    struct output *out;
    struct profile *profile;
    const struct script_options *options;
    const struct layout *layout;
    struct history *history;

    const struct record *record;
    const struct sample_fields *fields;
    const char *comm;
    const struct sample *sample; /* NULL for any other record */
};

/* context_fields.c */
field_printer print_comm, print_pid, print_tid, print_cpu, print_misc, print_time, print_period, print_event;

/* code_fields.c */
field_printer print_location;

/* memory_fields.c */
field_printer print_data_address, print_data_source, print_weight, print_instruction_latency, print_retire_latency,
    print_physical_address, print_data_page_size, print_code_page_size;
