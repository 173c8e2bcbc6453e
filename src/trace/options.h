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
    uint64_t skipped;                           /* s: samples at the start, which the decoder need not mind */
    unsigned quickness;                         /* how often q was given */
    bool approximates_ipc, is_timeless;         /* A, Z */

    bool errors, hides_overflows, hides_losses; /* e, e-o, e-l */
    bool logs, logs_to_output;                  /* d, d+o */
    bool follows_calls;                         /* every branch that opens or closes a function is wanted */
};

/* perf's defaults are other ones in `script` than elsewhere. */
enum trace_defaults {
    TRACE_FOR_SUMS,
    TRACE_FOR_SCRIPT
};

/* No letters, or NULL, give the defaults. */
MUST_USE struct error *trace_options_parse(const char *letters, enum trace_defaults defaults,
                                           struct trace_options *out);
