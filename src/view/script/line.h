/* What the printers of fields work with. Private to this folder. */
#pragma once

#include "events/tracepoint_format.h"
#include "view/sample_words.h"
#include "view/script/frame_text.h"
#include "view/script/head.h"
#include "view/script/source_text.h"

/* How one worker prints the records of one event. */
struct layout {
    field_set fields;
    field_printer *printers[FIELD_COUNT];
    size_t printer_count;
    size_t context_printer_count; /* the first ones, which serve every kind of record */
    size_t head_printer_count;    /* the first ones too, up to the event */
    struct known_head *heads;     /* KNOWN_HEADS of them, or NULL if the head is not of the usual kind */
    bool has_call_chain;
    struct output event_label;
    const struct tracepoint_format *tracepoint; /* or NULL */
    struct register_names registers;
    struct frame_texts *plain_frames, *expanded_frames, *target_frames;
};

/* What earlier lines leave to later ones. */
struct line_history {
    struct script_tally tally;
    struct source_texts sources;
    struct map places; /* by id: one more than its index in the recording's event_places */
    size_t known_places;

    /* These are true only where one worker sees every record. */
    uint64_t origin; /* of relative times; 0 before the first sample */
    size_t widest_data_source, indent_column;
    struct map source_by_thread; /* the line that srccode printed last */
};

struct line {
    struct output *out;
    struct profile *profile;
    const struct script_options *options;
    const struct layout *layout;
    struct line_history *history;
    unsigned worker;

    const struct record *record;
    const struct sample_fields *fields;
    const char *comm;
    const struct sample *sample;      /* NULL for any other record */
    const struct space *kernel_space; /* for any other record */
};

/* context_fields.c */
field_printer print_machine, print_virtual_cpu, print_comm, print_pid, print_tid, print_cpu, print_misc,
    print_time_of_day, print_time, print_period, print_event, print_cgroup;

/* All the fields up to the time. */
field_printer print_context;

/* Prints a head of the usual kind, and keeps it for the next samples. */
void print_new_head(const struct line *line, const struct brief *sample);

/* code_fields.c */
field_printer print_location, print_source_code;

/* branch_fields.c */
field_printer print_branches, print_branch_target, print_branch_source_line;

/* trace_fields.c */
field_printer print_flags, print_call_indent, print_instruction_size, print_instruction, print_ipc;

/* synth_field.c */
field_printer print_synthesized;

/* payload_fields.c */
field_printer print_trace, print_bpf_output;
struct kernel_namer line_kernel_namer(const struct line *line);

/* register_fields.c */
field_printer print_interrupt_registers, print_user_registers;

/* memory_fields.c */
field_printer print_data_address, print_data_source, print_weight, print_instruction_latency, print_retire_latency,
    print_physical_address, print_data_page_size, print_code_page_size;
