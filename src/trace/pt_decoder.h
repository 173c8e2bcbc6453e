/* The state of one buffer's decoder. pt_input.h reads its packets, pt_flow.c acts on them, pt_walk.c follows the code
 * as far as each packet reaches, and pt_samples.c tells what was found. */
#pragma once

#include "trace/pt_clock.h"
#include "trace/pt_code.h"
#include "trace/pt_history.h"

/* The processor remembers so many calls for compressing returns. */
#define PT_RETURN_STACK 64

enum pt_sync {
    PT_SEEKS_PSB,
    PT_SEEKS_ADDRESS,
    PT_IN_STEP,
};

/* Something that happened in the trace. It may make several samples. */
struct pt_moment {
    uint64_t from, to;
    uint32_t flags;
    uint32_t events; /* a bit for each enum trace_event */
    const uint8_t *instruction;
    uint8_t instruction_size;
};

/* Where the last sample of an event was. */
struct pt_mark {
    uint64_t instructions, cycles;
};

struct pt_decoder {
    const struct trace_buffer *buffer;
    const struct trace_options *options;
    struct pt_settings settings;
    struct trace_sink *sink;

    struct pt_stretch *stretches;
    struct pt_stream stream;
    struct pt_clock clock;
    bool follows_cyc;

    enum pt_sync sync;
    uint64_t ip; /* of the next instruction, or 0 */
    uint64_t last_address;
    bool has_last_address;
    bool is_tracing, is_in_transaction, has_overflowed;
    uint64_t returns[PT_RETURN_STACK];
    unsigned return_top, return_count;

    /* What the next FUP packet gives the address of, where that is no interruption. */
    struct pt_binding {
        bool is_pending, aborts, enters_transaction;
        uint32_t events;
    } binding;

    /* A packet's time holds from the instruction that it speaks of, not while the code leads up to it. */
    uint64_t reached_time, reached_cycles, cycles_reached_at;
    uint64_t sample_time;
    bool is_time_stale; /* an error has moved it, and the thread and its code have not followed */
    uint64_t instructions, instructions_before_packet;

    struct pt_period {
        uint64_t instructions, ticks; /* one of them, or neither */
        uint64_t last;                /* the instruction count, or the time's multiple of the period */
        bool is_running;
    } period;

    uint32_t sampled_flags, wanted_flags; /* a branch with one of them gives a sample, or is of some other use */
    struct trace_sample sample;           /* of the latest branch: changing it is faster than making one */
    uint8_t told_ratio;
    uint64_t payloads[TRACE_EVENT_COUNT];
    bool has_exact_address; /* of the last PTWRITE or EXSTOP packet */
    uint64_t sampled_instructions;
    struct pt_mark marks[TRACE_EVENT_COUNT];
    struct pt_history history;
    struct pt_code code;
};

/* ---- pt_flow.c ---- */

/* Takes a packet and those that belong to it. False at the end of the trace. */
bool pt_flow_step(struct pt_decoder *decoder);

/* ---- pt_walk.c: each tells the branches on its way, or an error, after which the decoder seeks an address. ---- */

void pt_walk_bits(struct pt_decoder *decoder, uint64_t bits, unsigned count);

/* Through the next indirect branch. */
void pt_walk_through_indirect(struct pt_decoder *decoder, uint64_t target, bool ends_trace);

/* Stops before the instruction. False after an error. */
bool pt_walk_up_to(struct pt_decoder *decoder, uint64_t address);

/* ---- pt_samples.c ---- */

void pt_samples_prepare(struct pt_decoder *decoder);
void pt_tell(struct pt_decoder *decoder, const struct pt_moment *moment);
void pt_tell_error(struct pt_decoder *decoder, enum trace_error_code code);

static inline void pt_reach_packet(struct pt_decoder *decoder)
{
    decoder->reached_time = decoder->clock.now;
    if (decoder->clock.cycles_are_fresh) {
        decoder->clock.cycles_are_fresh = false;
        decoder->reached_cycles = decoder->clock.cycles;
        decoder->cycles_reached_at = decoder->instructions;
    }
}

static inline void pt_stop_tracing(struct pt_decoder *decoder)
{
    decoder->is_tracing = decoder->period.is_running = false;
}

static inline void pt_lose_track(struct pt_decoder *decoder, enum trace_error_code code)
{
    pt_tell_error(decoder, code);
    decoder->sync = PT_SEEKS_ADDRESS;
    decoder->binding = (struct pt_binding){0};
    decoder->has_overflowed = false;
}
