/* What a sample tells of the way that led to it: its call stack and its last branches. */
#pragma once

#include "events/event_list.h"

enum call_graph {
    CALL_GRAPH_NONE,
    CALL_GRAPH_BEST, /* unwinding for a command or tasks, frame pointers for whole CPUs */
    CALL_GRAPH_FRAME_POINTERS,
    CALL_GRAPH_DWARF,
    CALL_GRAPH_LBR
};

/* Zero means the default, in every field. */
struct history {
    enum call_graph call_graph;
    uint32_t stack_size;    /* of the copy, for unwinding */
    uint16_t max_stack;     /* frames of the kernel's own chain */
    uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_* */
};

/* From "fp[,FRAMES]", "dwarf[,SIZE]" or "lbr". */
MUST_USE struct error *history_parse_call_graph(struct history *history, const char *text);
MUST_USE struct error *history_set_stack_size(struct history *history, uint64_t size);

/* Applies an event's own terms. */
MUST_USE struct error *history_override(struct history *history, const struct event_overrides *terms);

struct history_limits {
    bool is_for_whole_cpus;
    bool raw_stacks;  /* the copies are stored, and not unwound */
    bool only_kernel; /* stacks have no user part */
};

/* Settles the defaults. The method is then never CALL_GRAPH_BEST, and stack_size is 0 if no copy is needed. */
MUST_USE struct error *history_settle(struct history *history, const struct history_limits *limits);
