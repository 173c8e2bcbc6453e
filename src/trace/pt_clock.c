#include "trace/pt_clock.h"

#define TSC_RANGE (1ULL << 56)
#define TMA_BITS 16

/* A cycle that seems this much longer than the clock ratio says had a sleep in it. */
#define LONGEST_PLAUSIBLE_CYCLE 1.25

void pt_clock_restart(struct pt_clock *clock, uint64_t reference)
{
    clock->now = clock->last_tsc = clock->cyc_origin = 0;
    clock->reference = reference;
    clock->crystal.is_known = false;
}

void pt_clock_resume_counting(struct pt_clock *clock)
{
    clock->counted_since = clock->now;
    clock->counted_before = clock->cycles;
}

static uint64_t rounded_down(double value)
{
    return value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
}

static double nominal_cycle(const struct pt_clock *clock)
{
    return pt_clock_ratio(clock) ? (double)clock->settings->nominal_ratio / pt_clock_ratio(clock) : 0;
}

static void count_cycles_by_time(struct pt_clock *clock, bool is_tracing)
{
    if (clock->has_cyc)
        return;
    clock->cycles_are_fresh = true;
    if (!is_tracing || clock->now <= clock->counted_since || !clock->settings->nominal_ratio)
        return;
    double cycles_per_tick = pt_clock_ratio(clock) / (double)clock->settings->nominal_ratio;
    double cycles = (double)(clock->now - clock->counted_since) * cycles_per_tick + (double)clock->counted_before;
    clock->cycles = max_u64(clock->cycles, rounded_down(cycles));
}

static void advance(struct pt_clock *clock, uint64_t time)
{
    clock->now = max_u64(clock->now, time);
    clock->instructions = 0;
}

static void count_cyc_from_now(struct pt_clock *clock)
{
    clock->cyc_origin = clock->now;
    clock->cyc_elapsed = 0;
}

static void take_tsc(struct pt_clock *clock, uint64_t low_bits)
{
    uint64_t near = clock->now ? clock->now : clock->reference;
    uint64_t time = (near & ~(TSC_RANGE - 1)) | low_bits;
    if (time < near && near - time > TSC_RANGE / 2)
        time += TSC_RANGE;
    else if (time > near && time - near > TSC_RANGE / 2 && time >= TSC_RANGE)
        time -= TSC_RANGE;
    clock->last_tsc = time;
    clock->crystal.is_known = false;
    advance(clock, time);
}

static uint64_t ticks_of_crystals(const struct pt_settings *settings, uint64_t count)
{
    return count / settings->per_crystals * settings->ticks +
           count % settings->per_crystals * settings->ticks / settings->per_crystals;
}

static void take_tma(struct pt_clock *clock, const struct pt_packet *packet)
{
    const struct pt_settings *settings = clock->settings;
    uint64_t since_mtc = packet->payload & ((1U << settings->mtc_shift) - 1);
    clock->crystal = (struct pt_crystal){
        .is_known = true,
        .is_fresh = true,
        .last_mtc = (uint8_t)(packet->payload >> settings->mtc_shift),
        .origin = clock->last_tsc - packet->detail - ticks_of_crystals(settings, since_mtc),
    };
}

static uint64_t time_of_mtc(struct pt_crystal *crystal, const struct pt_settings *settings, uint8_t mtc)
{
    /* With a long period, the TMA packet lacks the upper bits of an MTC packet. */
    unsigned known_bits = crystal->is_fresh ? (unsigned)min_u64(8, TMA_BITS - settings->mtc_shift) : 8;
    unsigned periods = ((mtc - crystal->last_mtc - 1U) & ((1U << known_bits) - 1)) + 1;
    crystal->elapsed += (uint64_t)periods << settings->mtc_shift;
    crystal->last_mtc = mtc;
    crystal->is_fresh = false;
    return crystal->origin + ticks_of_crystals(settings, crystal->elapsed);
}

static bool interrupts_cycles(const struct pt_clock *clock, const struct pt_packet *packet)
{
    const uint32_t kinds = 1U << PT_BAD | 1U << PT_END | 1U << PT_TSC | 1U << PT_TMA | 1U << PT_TIP_PGD |
                           1U << PT_STOP | 1U << PT_OVF | 1U << PT_EXSTOP | 1U << PT_MWAIT | 1U << PT_PWRE |
                           1U << PT_PWRX;
    return kinds >> packet->kind & 1 || (packet->kind == PT_CBR && (uint8_t)packet->payload != pt_clock_ratio(clock));
}

/* The ticks of a cycle from here to the next MTC packet whose cycle is known, or 0. */
static double measure_cycle(const struct pt_clock *clock, struct pt_stream ahead)
{
    struct pt_crystal crystal = clock->crystal;
    uint64_t cycles = 0, time = 0;
    for (bool follows_cyc = false, found = false; !found;) {
        struct pt_packet packet = pt_stream_read(&ahead);
        if (interrupts_cycles(clock, &packet))
            return 0;
        if (packet.kind == PT_MTC)
            time = time_of_mtc(&crystal, clock->settings, (uint8_t)packet.payload);
        found = packet.kind == PT_MTC && follows_cyc;
        follows_cyc = packet.kind == PT_CYC;
        cycles += follows_cyc ? packet.payload : 0;
    }
    double cycle = cycles && time > clock->now ? (double)(time - clock->now) / (double)cycles : 0;
    return pt_clock_ratio(clock) && cycle > nominal_cycle(clock) * LONGEST_PLAUSIBLE_CYCLE ? 0 : cycle;
}

static void take_cyc(struct pt_clock *clock, uint64_t cycles, bool is_tracing)
{
    clock->has_cyc = clock->cycles_are_fresh = true;
    clock->cyc_elapsed += cycles;
    clock->cycles += is_tracing ? cycles : 0;
    double cycle = clock->measured_cycle > 0 ? clock->measured_cycle : nominal_cycle(clock);
    if (clock->cyc_origin && cycle > 0)
        advance(clock, rounded_down((double)clock->cyc_origin + (double)clock->cyc_elapsed * cycle));
}

static void take_cbr(struct pt_clock *clock, uint32_t payload, bool is_tracing)
{
    bool changes = (uint8_t)payload != pt_clock_ratio(clock);
    clock->ratio_payload = payload;
    if (changes)
        count_cyc_from_now(clock);
    if (changes && is_tracing)
        pt_clock_resume_counting(clock);
}

void pt_clock_take(struct pt_clock *clock, const struct pt_packet *packet, const struct pt_clock_context *context)
{
    bool is_exact = false;
    if (packet->kind == PT_CYC) {
        take_cyc(clock, packet->payload, context->is_tracing);
    } else if (packet->kind == PT_CBR) {
        take_cbr(clock, (uint32_t)packet->payload, context->is_tracing);
    } else if (packet->kind == PT_TSC) {
        take_tsc(clock, packet->payload);
        is_exact = true;
    } else if (packet->kind == PT_TMA && clock->settings->per_crystals) {
        if (context->is_tracing && !context->is_in_psb)
            pt_clock_resume_counting(clock);
        else
            count_cycles_by_time(clock, context->is_tracing);
        take_tma(clock, packet);
    } else if (packet->kind == PT_MTC && clock->crystal.is_known) {
        advance(clock, time_of_mtc(&clock->crystal, clock->settings, (uint8_t)packet->payload));
        count_cycles_by_time(clock, context->is_tracing);
        is_exact = true;
    }
    if (is_exact && context->follows_cyc) {
        count_cyc_from_now(clock);
        clock->measured_cycle = packet->kind == PT_MTC ? measure_cycle(clock, *context->rest) : 0;
    }
}

uint64_t pt_clock_estimate(const struct pt_clock *clock)
{
    uint64_t cycles = 2 * clock->instructions, nominal = clock->settings->nominal_ratio;
    return clock->now + (pt_clock_ratio(clock) && nominal ? cycles * nominal / pt_clock_ratio(clock) : cycles);
}
