/* The tables of sort keys, and what their keys keep while a report is made. */
#pragma once

#include <regex.h>

#include "events/tracepoint_format.h"
#include "view/report/sort_key.h"

/* Each ends with a key that has no name. */
extern const struct sort_key thread_keys[], code_keys[], sample_keys[], trace_keys[], branch_keys[], memory_keys[];

/* For `capture`. */
struct key_worker {
    struct map parent_verdicts; /* by function id */
    struct intern_table texts;
    struct output scratch;
    char separation[64]; /* keeps the next worker's fields off these cache lines */
};

struct key_state {
    VEC(struct key_worker) workers;
    regex_t parent;
    bool has_parent;
    struct tracepoint_formats *tracepoints;
    const struct tracepoint_format **trace_formats; /* by event */
    size_t trace_format_count;

    /* For `identify`, which runs on one thread. */
    struct intern_table texts;
    struct output scratch;
    struct arena arena;
};

typedef VEC(const struct sort_key *) key_list;

/* Fills state->trace_formats, once. */
void find_trace_formats(const struct sort_order *order);

/* Whether every event is a tracepoint, and the recording holds formats for them. */
bool has_only_tracepoints(const struct sort_order *order);

/* Appends a key for each field that "trace_fields" or "[EVENT.]FIELD[/raw]" names. */
MUST_USE struct error *find_field_keys(const struct sort_order *order, const char *word, key_list *out);
