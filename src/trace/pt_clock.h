/* The time and the cycle count of an Intel PT trace, from its TSC, TMA, MTC, CYC and CBR packets. */
#pragma once

#include "trace/pt_settings.h"
#include "trace/pt_stream.h"

/* Times are ticks of the time stamp counter. */
struct pt_clock {
    const struct pt_settings *settings;
    uint64_t now;          /* it never goes back between two gaps */
    uint64_t instructions; /* since the last packet that told the time; the caller adds to it */
    uint64_t last_tsc;
    uint64_t reference; /* a time near the first TSC packet, which lacks the top byte */
    uint32_t ratio_payload;

    struct pt_crystal {
        bool is_known, is_fresh;
        uint8_t last_mtc;
        uint64_t origin, elapsed; /* a time, and the crystal's ticks since */
    } crystal;

    /* CYC packets count on from a time that is known. */
    bool has_cyc;
    uint64_t cyc_origin, cyc_elapsed;
    double measured_cycle; /* its ticks, between the last MTC packet and the next; or 0 */

    /* Spent while the flow was traced. Without CYC packets they follow from the time. */
    uint64_t cycles;
    bool cycles_are_fresh;
    uint64_t counted_since, counted_before;
};

static inline uint8_t pt_clock_ratio(const struct pt_clock *clock)
{
    return (uint8_t)clock->ratio_payload;
}

/* At the start and after a gap. */
void pt_clock_restart(struct pt_clock *clock, uint64_t reference);

/* What a timing packet's meaning depends on. */
struct pt_clock_context {
    const struct pt_stream *rest;
    bool follows_cyc, is_tracing, is_in_psb;
};

void pt_clock_take(struct pt_clock *clock, const struct pt_packet *packet, const struct pt_clock_context *context);

/* The flow is traced from now on. */
void pt_clock_resume_counting(struct pt_clock *clock);

/* The time if each instruction since the last timing packet took two cycles. */
uint64_t pt_clock_estimate(const struct pt_clock *clock);
