/* What each packet means for the flow of control. */
#include "trace/pt_input.h"

/* Otherwise only the addresses in the packets are told. */
static bool follows_code(const struct pt_decoder *decoder)
{
    return decoder->settings.has_branches && !decoder->options->quickness;
}

static void tell_here(struct pt_decoder *decoder, uint32_t events)
{
    pt_reach_packet(decoder);
    pt_tell(decoder, &(struct pt_moment){.from = decoder->ip, .events = events});
}

/* Where the code is not followed, each address that the trace names is a sample. */
static uint32_t quick_sample(const struct pt_decoder *decoder)
{
    return decoder->options->quickness ? 1U << TRACE_INSTRUCTIONS : 0;
}

static void sample_if_quick(struct pt_decoder *decoder)
{
    if (quick_sample(decoder))
        tell_here(decoder, quick_sample(decoder));
}

static void tell_jump(struct pt_decoder *decoder, uint64_t from, uint64_t to, uint32_t flags, uint32_t events)
{
    pt_reach_packet(decoder);
    /* The instruction that has not run is shown, except where its size would be taken for that of a call. */
    const struct pt_block *next = from && !to && follows_code(decoder) ? pt_code_block(&decoder->code, from) : NULL;
    pt_tell(decoder, &(struct pt_moment){from, to, TRACE_FLAG_BRANCH | flags, 1U << TRACE_BRANCHES | events,
                                         next ? next->bytes : NULL, next ? next->sizes[0] : 0});
    decoder->ip = to ? to : decoder->ip;
}

static void start_tracing(struct pt_decoder *decoder)
{
    decoder->is_tracing = true;
    decoder->has_overflowed = false;
    pt_clock_resume_counting(&decoder->clock);
}

static void take_overflow(struct pt_decoder *decoder)
{
    decoder->clock.instructions = 0;
    pt_lose_track(decoder, TRACE_ERROR_OVERFLOW);
    decoder->sync = PT_IN_STEP;
    decoder->ip = 0;
    decoder->is_tracing = decoder->is_in_transaction = false;
    decoder->has_overflowed = true;
}

static void take_bad_packet(struct pt_decoder *decoder)
{
    pt_tell_error(decoder, TRACE_ERROR_BAD_PACKET);
    decoder->is_in_transaction = decoder->clock.crystal.is_known = false;
}

static bool may_stand_in_psb(enum pt_packet_kind kind)
{
    return pt_is_incidental(kind) || pt_is_timing(kind) || kind == PT_FUP || kind == PT_MODE_TSX;
}

/* The address in the PSB+ that has begun, or 0. */
static uint64_t peek_psb_address(struct pt_stream ahead)
{
    struct pt_packet packet = pt_stream_read(&ahead);
    while (packet.kind != PT_FUP && may_stand_in_psb(packet.kind))
        packet = pt_stream_read(&ahead);
    return packet.kind == PT_FUP ? pt_packet_address(&packet, 0) : 0;
}

/* Up to PSBEND. False if the trace breaks off there. */
static bool read_status(struct pt_decoder *decoder, uint64_t *address)
{
    struct pt_packet packet = pt_read_packet(decoder, true);
    for (; may_stand_in_psb(packet.kind); packet = pt_read_packet(decoder, true)) {
        if (packet.kind == PT_MODE_TSX)
            decoder->is_in_transaction = packet.payload & PT_TSX_INSIDE;
        if (packet.kind == PT_FUP) {
            decoder->is_tracing = true;
            *address = pt_take_address(decoder, &packet);
        }
    }
    if (packet.kind == PT_OVF)
        take_overflow(decoder);
    else if (packet.kind == PT_BAD)
        take_bad_packet(decoder);
    else if (packet.kind != PT_PSBEND && packet.kind != PT_END)
        pt_lose_track(decoder, TRACE_ERROR_MISMATCH);
    return packet.kind == PT_PSBEND;
}

static void take_psb(struct pt_decoder *decoder)
{
    decoder->payloads[TRACE_PSB] = pt_stream_position(&decoder->stream) - PT_PSB_SIZE;
    uint64_t address = peek_psb_address(decoder->stream);
    bool is_following = decoder->sync == PT_IN_STEP && decoder->is_tracing && follows_code(decoder);
    bool has_arrived = !address || !is_following || pt_walk_up_to(decoder, address);
    decoder->last_address = decoder->return_count = 0;
    decoder->has_last_address = true;
    if (!has_arrived || !read_status(decoder, &address))
        return;
    bool was_lost = decoder->sync == PT_SEEKS_ADDRESS;
    decoder->ip = address ? address : decoder->ip;
    decoder->sync = decoder->ip || !was_lost ? PT_IN_STEP : PT_SEEKS_ADDRESS;
    pt_reach_packet(decoder);
    decoder->reached_time = decoder->clock.last_tsc;
    pt_tell(decoder, &(struct pt_moment){
                         .from = was_lost ? 0 : address, .to = was_lost ? decoder->ip : 0, .events = 1U << TRACE_PSB});
    pt_reach_packet(decoder);
    if (address)
        sample_if_quick(decoder);
    if (decoder->options->quickness > 1)
        decoder->sync = PT_SEEKS_PSB;
}

/* After a FUP packet, whose instruction has not run. */
static void take_interruption(struct pt_decoder *decoder, struct pt_binding binding)
{
    enum pt_packet_kind kind = pt_peek_kind(decoder);
    if (kind != PT_TIP && kind != PT_TIP_PGD && kind != PT_TIP_PGE) {
        if (kind != PT_OVF && kind != PT_END)
            pt_lose_track(decoder, TRACE_ERROR_MISMATCH);
        return;
    }
    struct pt_packet packet = pt_read_packet(decoder, false);
    uint64_t to = pt_take_address(decoder, &packet);
    uint32_t flags = binding.aborts ? TRACE_FLAG_TX_ABORT
                     : to           ? TRACE_FLAG_ASYNC | TRACE_FLAG_CALL | TRACE_FLAG_INTERRUPT
                                    : TRACE_FLAG_ASYNC | TRACE_FLAG_END;
    flags |= kind == PT_TIP_PGD ? TRACE_FLAG_END : kind == PT_TIP_PGE ? TRACE_FLAG_BEGIN : 0;
    tell_jump(decoder, kind == PT_TIP_PGE ? 0 : decoder->ip, to, flags, binding.events | quick_sample(decoder));
    if (to)
        sample_if_quick(decoder);
    if (kind == PT_TIP_PGD)
        pt_stop_tracing(decoder);
}

static void take_fup(struct pt_decoder *decoder, uint64_t address)
{
    struct pt_binding binding = decoder->binding;
    decoder->binding = (struct pt_binding){0};
    bool is_following = decoder->is_tracing && decoder->settings.has_branches;
    if (!address || (is_following && follows_code(decoder) && !pt_walk_up_to(decoder, address)))
        return;
    decoder->ip = address;
    if (binding.events & 1U << TRACE_TRANSACTIONS)
        decoder->is_in_transaction = binding.enters_transaction;
    if (is_following && !binding.is_pending) {
        take_interruption(decoder, binding);
    } else if (binding.events) {
        tell_here(decoder, binding.events | quick_sample(decoder));
    } else if (decoder->has_overflowed) {
        start_tracing(decoder);
        tell_jump(decoder, 0, address, TRACE_FLAG_BEGIN, 0);
        sample_if_quick(decoder);
    }
}

static void bind_next_fup(struct pt_decoder *decoder, uint32_t events)
{
    decoder->binding.is_pending = true;
    decoder->binding.events |= events;
}

static void take_transaction(struct pt_decoder *decoder, uint64_t bits)
{
    if (!decoder->is_tracing || decoder->sync != PT_IN_STEP || pt_peek_kind(decoder) != PT_FUP) {
        decoder->is_in_transaction = bits & PT_TSX_INSIDE;
        return;
    }
    decoder->binding = (struct pt_binding){.is_pending = !(bits & PT_TSX_ABORT),
                                           .aborts = bits & PT_TSX_ABORT,
                                           .enters_transaction = bits & PT_TSX_INSIDE,
                                           .events = 1U << TRACE_TRANSACTIONS};
}

/* An event that a FUP packet may follow with its address. */
static void take_event(struct pt_decoder *decoder, enum trace_event event, const struct pt_packet *packet)
{
    decoder->payloads[event] = packet->payload;
    decoder->has_exact_address = packet->fup_follows;
    if (packet->fup_follows)
        bind_next_fup(decoder, 1U << event);
    else
        tell_here(decoder, 1U << event);
}

static void hop_to(struct pt_decoder *decoder, uint64_t address, bool ends_trace)
{
    if (ends_trace)
        pt_stop_tracing(decoder);
    if (!address)
        return;
    decoder->ip = address;
    if (ends_trace)
        tell_jump(decoder, 0, address, TRACE_FLAG_BEGIN | TRACE_FLAG_END, 0);
    else
        sample_if_quick(decoder);
}

static void take_flow_packet(struct pt_decoder *decoder, const struct pt_packet *packet)
{
    uint64_t address = pt_take_address(decoder, packet);
    if (packet->kind == PT_FUP) {
        take_fup(decoder, address);
    } else if (packet->kind != PT_TIP_PGE && decoder->options->quickness) {
        hop_to(decoder, address, packet->kind == PT_TIP_PGD);
    } else if (packet->kind != PT_TIP_PGE) {
        pt_walk_through_indirect(decoder, address, packet->kind == PT_TIP_PGD);
    } else {
        start_tracing(decoder);
        if (!address)
            return;
        tell_jump(decoder, 0, address, TRACE_FLAG_BEGIN, 0);
        sample_if_quick(decoder);
    }
}

/* Any address will do to go on from. So will the last one known, where tracing stops or starts. */
static void resume_at(struct pt_decoder *decoder, const struct pt_packet *packet)
{
    uint64_t address = pt_take_address(decoder, packet);
    decoder->ip = address ? address : decoder->ip;
    if (packet->kind == PT_TIP_PGD)
        pt_stop_tracing(decoder);
    else if (packet->kind == PT_TIP_PGE)
        start_tracing(decoder);
    else if (packet->kind == PT_TIP)
        decoder->is_tracing = true;
    if (!decoder->ip)
        return;
    decoder->sync = PT_IN_STEP;
    tell_jump(decoder, 0, decoder->ip, TRACE_FLAG_BEGIN | (packet->kind == PT_TIP_PGD ? TRACE_FLAG_END : 0), 0);
}

/* Those that count only while the decoder is in step. */
static void take_side_packet(struct pt_decoder *decoder, const struct pt_packet *packet)
{
    switch (packet->kind) {
    case PT_CBR:
        if (pt_clock_ratio(&decoder->clock) != decoder->told_ratio)
            tell_here(decoder, 0);
        break;
    case PT_PTWRITE:
        take_event(decoder, TRACE_PTWRITE, packet);
        break;
    case PT_EXSTOP:
        take_event(decoder, TRACE_EXSTOP, packet);
        break;
    case PT_PWRX:
        take_event(decoder, TRACE_PWRX, packet);
        break;
    case PT_MWAIT:
        decoder->payloads[TRACE_MWAIT] = packet->payload;
        bind_next_fup(decoder, 1U << TRACE_MWAIT);
        break;
    case PT_PWRE:
        decoder->payloads[TRACE_PWRE] = packet->payload;
        if (decoder->binding.events & 1U << TRACE_MWAIT)
            bind_next_fup(decoder, 1U << TRACE_PWRE);
        else
            tell_here(decoder, 1U << TRACE_PWRE);
        break;
    case PT_MODE_EXEC: /* with a FUP packet, it tells where interrupts were masked or unmasked */
        if (decoder->is_tracing && pt_next_kind(decoder->stream) == PT_FUP)
            bind_next_fup(decoder, 0);
        break;
    default:
        if (packet->fup_follows)
            bind_next_fup(decoder, 0);
    }
}

static bool cross_gap(struct pt_decoder *decoder)
{
    if (!pt_stream_cross_gap(&decoder->stream))
        return false;
    decoder->sync = PT_SEEKS_PSB;
    pt_clock_restart(&decoder->clock, decoder->stream.stretch->reference);
    pt_history_clear(&decoder->history);
    return true;
}

static bool seek_psb(struct pt_decoder *decoder)
{
    if (!pt_stream_seek_psb(&decoder->stream))
        return cross_gap(decoder);
    pt_stop_tracing(decoder);
    decoder->binding = (struct pt_binding){0};
    decoder->ip = 0;
    decoder->sync = PT_IN_STEP;
    pt_read_packet(decoder, false);
    take_psb(decoder);
    return true;
}

bool pt_flow_step(struct pt_decoder *decoder)
{
    decoder->instructions_before_packet = decoder->instructions;
    if (UNLIKELY(decoder->sync == PT_SEEKS_PSB))
        return seek_psb(decoder);
    struct pt_packet packet = pt_read_packet(decoder, false);
    bool is_in_step = decoder->sync == PT_IN_STEP;
    switch (packet.kind) {
    case PT_TNT:
        if (is_in_step && !decoder->options->quickness)
            pt_walk_bits(decoder, packet.payload, packet.detail);
        break;
    case PT_TIP:
    case PT_TIP_PGE:
    case PT_TIP_PGD:
    case PT_FUP:
        (is_in_step ? take_flow_packet : resume_at)(decoder, &packet);
        break;
    case PT_PSB:
        take_psb(decoder);
        break;
    case PT_MODE_TSX:
        take_transaction(decoder, packet.payload);
        break;
    case PT_OVF:
        take_overflow(decoder);
        break;
    case PT_STOP:
        pt_stop_tracing(decoder);
        decoder->is_in_transaction = decoder->clock.crystal.is_known = false;
        break;
    case PT_BAD:
        take_bad_packet(decoder);
        break;
    case PT_END:
        return cross_gap(decoder);
    default:
        if (is_in_step)
            take_side_packet(decoder, &packet);
    }
    return true;
}
