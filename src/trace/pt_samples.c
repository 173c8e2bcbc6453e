/* Turns what happened in a trace into samples and errors. */
#include "trace/pt_decoder.h"

#define KERNEL_START (1ULL << 63)
#define BUS_KILOHERTZ 100000

static uint64_t nanoseconds_of(const struct cycle_clock *clock, uint64_t ticks)
{
    return clock->zero + (uint64_t)((unsigned __int128)ticks * clock->multiplier >> clock->shift);
}

/* A period of time is rounded down to a power of two. */
static struct pt_period period_of(const struct trace_options *options, const struct cycle_clock *clock)
{
    if (!options->instructions && !options->cycles)
        return (struct pt_period){0};
    uint64_t period = options->period;
    if (options->period_unit == PERIOD_NANOSECONDS)
        period = clock->multiplier ? cycle_clock_at(clock, clock->zero + period) : 0;
    if (!period || options->period_unit == PERIOD_INSTRUCTIONS)
        return (struct pt_period){.instructions = max_u64(period, 1)};
    return (struct pt_period){.ticks = 1ULL << (63 - __builtin_clzll(period))};
}

void pt_samples_prepare(struct pt_decoder *decoder)
{
    const struct trace_options *options = decoder->options;
    decoder->period = period_of(options, &decoder->settings.clock);
    uint32_t narrowed = (options->calls ? TRACE_FLAG_CALL | TRACE_FLAG_ASYNC | TRACE_FLAG_END : 0) |
                        (options->returns ? TRACE_FLAG_RETURN | TRACE_FLAG_BEGIN : 0);
    decoder->sampled_flags = narrowed ? narrowed : options->branches ? TRACE_FLAG_BRANCH : 0;
    decoder->wanted_flags = options->branch_stack_size ? TRACE_FLAG_BRANCH : decoder->sampled_flags;
    decoder->sample = (struct trace_sample){.event = TRACE_BRANCHES, .cpu = decoder->buffer->cpu, .period = 1};
    decoder->history.buffer = decoder->buffer;
}

static uint64_t time_of(const struct pt_decoder *decoder, uint64_t ticks)
{
    return decoder->buffer->setup->is_timeless ? 0 : nanoseconds_of(&decoder->settings.clock, ticks);
}

/* The kernel writes a record such as a new mapping before it returns, perhaps long after the last timing packet. The
 * estimate puts the return behind that record. */
static void advance_time(struct pt_decoder *decoder, const struct pt_moment *moment)
{
    bool enters_user_code = (!moment->from || moment->from >= KERNEL_START) && moment->to && moment->to < KERNEL_START;
    uint64_t ticks =
        enters_user_code ? pt_clock_estimate(&decoder->clock) : max_u64(decoder->sample_time, decoder->reached_time);
    if (ticks == decoder->sample_time && !decoder->is_time_stale)
        return;
    decoder->sample_time = ticks;
    decoder->is_time_stale = false;
    pt_code_move_to(&decoder->code, time_of(decoder, ticks));
    decoder->sample.pid = decoder->code.thread.pid;
    decoder->sample.tid = decoder->code.thread.tid;
    decoder->sample.time = decoder->code.time;
    trace_order_at(decoder->sink, decoder->code.time);
}

static void emit_raw(struct pt_decoder *decoder, struct trace_sample sample, uint32_t head, uint64_t body)
{
    const uint32_t words[] = {head, (uint32_t)body, (uint32_t)(body >> 32)};
    sample.raw = words;
    sample.raw_size = sample.event == TRACE_EXSTOP ? sizeof head : sizeof words;
    sample.detail.flags = sample.ip ? sample.detail.flags : 0;
    trace_emit_sample(decoder->sink, &sample);
}

static void emit_power_events(struct pt_decoder *decoder, struct trace_sample sample, uint32_t events)
{
    const struct pt_clock *clock = &decoder->clock;
    static const enum trace_event order[] = {TRACE_PSB, TRACE_CBR, TRACE_MWAIT, TRACE_PWRE, TRACE_EXSTOP, TRACE_PWRX};
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        sample.event = order[i];
        if (!(events >> sample.event & 1))
            continue;
        if (sample.event == TRACE_CBR)
            emit_raw(decoder, sample, clock->ratio_payload | decoder->settings.nominal_ratio << 16,
                     (uint64_t)pt_clock_ratio(clock) * BUS_KILOHERTZ);
        else
            emit_raw(decoder, sample, sample.event == TRACE_EXSTOP && decoder->has_exact_address,
                     decoder->payloads[sample.event]);
    }
}

/* The instructions and cycles since that event last had them, at a moment whose cycle count is exact. */
static void measure(struct pt_decoder *decoder, struct trace_sample *sample, bool has_cycles)
{
    struct pt_mark *mark = &decoder->marks[sample->event];
    uint64_t cycles = has_cycles ? decoder->reached_cycles - mark->cycles : 0;
    sample->detail.cycles = (uint32_t)cycles;
    sample->detail.instructions = cycles ? (uint32_t)(decoder->instructions - mark->instructions) : 0;
    if (cycles)
        *mark = (struct pt_mark){decoder->instructions, decoder->reached_cycles};
}

static void emit_counted_events(struct pt_decoder *decoder, struct trace_sample sample, bool has_cycles)
{
    sample.event = TRACE_INSTRUCTIONS;
    sample.period = decoder->options->quickness ? 1 : decoder->instructions - decoder->sampled_instructions;
    decoder->sampled_instructions = decoder->instructions;
    measure(decoder, &sample, has_cycles);
    trace_emit_sample(decoder->sink, &sample);

    sample.event = TRACE_CYCLES;
    sample.period = decoder->reached_cycles - decoder->marks[TRACE_CYCLES].cycles;
    measure(decoder, &sample, has_cycles);
    if (has_cycles && sample.period)
        trace_emit_sample(decoder->sink, &sample);
}

static bool keeps_history(const struct pt_decoder *decoder)
{
    return decoder->options->branch_stack_size;
}

static void emit_others(struct pt_decoder *decoder, struct trace_sample sample, uint32_t events, bool has_cycles)
{
    if (keeps_history(decoder))
        pt_history_attach(&decoder->history, &sample);
    emit_power_events(decoder, sample, events);
    if (events & 1U << TRACE_INSTRUCTIONS)
        emit_counted_events(decoder, sample, has_cycles);
    sample.event = TRACE_TRANSACTIONS;
    if (events & 1U << TRACE_TRANSACTIONS)
        trace_emit_sample(decoder->sink, &sample);
    sample.event = TRACE_PTWRITE;
    if (events & 1U << TRACE_PTWRITE)
        emit_raw(decoder, sample, decoder->has_exact_address, decoder->payloads[TRACE_PTWRITE]);
}

static void emit_branch(struct pt_decoder *decoder, struct trace_sample *sample, bool has_cycles)
{
    if (keeps_history(decoder))
        pt_history_add(&decoder->history, sample);
    if (!(sample->detail.flags & decoder->sampled_flags))
        return;
    measure(decoder, sample, has_cycles);
    trace_emit_sample(decoder->sink, sample);
}

static struct trace_sample *sample_of(struct pt_decoder *decoder, const struct pt_moment *moment)
{
    struct trace_sample *sample = &decoder->sample;
    bool in_kernel = (moment->from ? moment->from : moment->to) >= KERNEL_START;
    bool in_transaction = decoder->is_in_transaction && !(moment->flags & (TRACE_FLAG_ASYNC | TRACE_FLAG_BEGIN));
    sample->cpumode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    sample->ip = moment->from;
    sample->addr = moment->to;
    sample->detail = (struct trace_detail){.flags = (uint16_t)(moment->flags | (in_transaction ? TRACE_FLAG_IN_TX : 0)),
                                           .instruction_size = moment->instruction_size};
    if (moment->instruction && decoder->options->is_for_script)
        memcpy(sample->detail.instruction, moment->instruction, moment->instruction_size);
    return sample;
}

void pt_tell(struct pt_decoder *decoder, const struct pt_moment *moment)
{
    uint32_t events = moment->events;
    if (pt_clock_ratio(&decoder->clock) != decoder->told_ratio)
        events |= 1U << TRACE_CBR;
    decoder->told_ratio = pt_clock_ratio(&decoder->clock);
    advance_time(decoder, moment);
    bool has_cycles = !decoder->clock.has_cyc || decoder->cycles_reached_at == decoder->instructions;
    if (events == 1U << TRACE_BRANCHES && !(moment->flags & decoder->wanted_flags))
        return;

    struct trace_sample *sample = sample_of(decoder, moment);
    if (keeps_history(decoder))
        pt_history_select(&decoder->history, &decoder->code.thread);
    if (events != 1U << TRACE_BRANCHES)
        emit_others(decoder, *sample, events, has_cycles);
    if (events & 1U << TRACE_BRANCHES)
        emit_branch(decoder, sample, has_cycles);
}

static const char *message_of(enum trace_error_code code)
{
    switch (code) {
    case TRACE_ERROR_BAD_PACKET:
        return "Bad packet";
    case TRACE_ERROR_NO_CODE:
        return "Failed to get instruction";
    case TRACE_ERROR_OVERFLOW:
        return "Overflow packet";
    case TRACE_ERROR_ENDLESS_LOOP:
        return "Never-ending loop";
    default:
        return "Trace doesn't match instruction";
    }
}

void pt_tell_error(struct pt_decoder *decoder, enum trace_error_code code)
{
    pt_reach_packet(decoder);
    decoder->sample_time = pt_clock_estimate(&decoder->clock);
    decoder->is_time_stale = true;
    trace_emit_error(decoder->sink, &(struct trace_error){.code = code,
                                                          .pid = decoder->code.thread.pid,
                                                          .tid = decoder->code.thread.tid,
                                                          .cpu = decoder->buffer->cpu,
                                                          .time = time_of(decoder, decoder->sample_time),
                                                          .ip = decoder->ip,
                                                          .message = message_of(code)});
}
