/* What to make of a hardware trace: the letters of --itrace. */
#pragma once

#include "base/error.h"

enum trace_period_unit {
    PERIOD_NANOSECONDS,
    PERIOD_INSTRUCTIONS,
    PERIOD_TICKS
};

/* A zeroed one decodes nothing. */
struct trace_options {
    bool decodes;
    bool instructions, cycles;     /* i, y */
    bool branches, calls, returns; /* b; c and r set `branches` too, and narrow it */
    bool transactions, ptwrites, power, interrupts;
    bool first_level_cache, last_level_cache, tlb, remote_access, memory;

    uint64_t period; /* of instructions; 0 is as often as can be */
    enum trace_period_unit period_unit;
    uint32_t callchain_size, branch_stack_size; /* g, l; 0 without them */
    uint32_t added_callchain_size;              /* G: for the recording's own samples */
    uint64_t skipped;                           /* s: samples at the start, which the decoder need not mind */
    unsigned quickness;                         /* how often q was given */
    bool approximates_ipc, is_timeless;         /* A, Z */

    bool errors, hides_overflows, hides_losses; /* e, e-o, e-l */
    bool logs, logs_to_output;                  /* d, d+o */
    bool follows_calls;                         /* for g, or for trace_detail.depth; no matter of the decoder */

    bool is_for_script; /* samples carry their trace_detail, and with d+o the log's lines come among the records */
    bool is_unchosen;   /* there was no --itrace */
    bool is_for_copy;   /* the records will be stored */
    bool strips;        /* the recording's own samples and switches are left out of them */
};

/* Adds to options that say only what they are for. No letters, or NULL, give perf's defaults for that. */
MUST_USE struct error *trace_options_parse(const char *letters, struct trace_options *out);

/* Without --itrace, a view of sums gets no branches of a traced flow, and call chains for the other samples. */
void trace_options_fit_flow(struct trace_options *options);
