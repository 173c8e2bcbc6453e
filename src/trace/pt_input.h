/* The packets of a decoder as its flow meets them: timed, logged, and with whole addresses. */
#pragma once

#include "trace/pt_decoder.h"

void pt_log_packet(struct pt_decoder *decoder, const struct pt_packet *packet);

static inline bool pt_is_timing(enum pt_packet_kind kind)
{
    return kind >= PT_TSC && kind <= PT_CBR;
}

/* The clock has taken it by then. */
static inline struct pt_packet pt_read_packet(struct pt_decoder *decoder, bool is_in_psb)
{
    struct pt_packet packet = pt_stream_read(&decoder->stream);
    if (pt_is_timing(packet.kind))
        pt_clock_take(
            &decoder->clock, &packet,
            &(struct pt_clock_context){&decoder->stream, decoder->follows_cyc, decoder->is_tracing, is_in_psb});
    decoder->follows_cyc = packet.kind == PT_CYC;
    if (UNLIKELY(decoder->options->logs))
        pt_log_packet(decoder, &packet);
    return packet;
}

/* Whether it may stand between packets that belong together. */
static inline bool pt_is_incidental(enum pt_packet_kind kind)
{
    return kind == PT_MTC || kind == PT_CYC || kind == PT_CBR || kind == PT_PIP || kind == PT_VMCS ||
           kind == PT_MODE_EXEC || kind == PT_MNT;
}

static inline enum pt_packet_kind pt_next_kind(struct pt_stream ahead)
{
    return pt_stream_read(&ahead).kind;
}

/* Takes the incidental packets up to the next other one, and looks at that. */
enum pt_packet_kind pt_peek_kind(struct pt_decoder *decoder);

/* 0 if it has none, or a part of one whose rest is not known. */
static inline uint64_t pt_take_address(struct pt_decoder *decoder, const struct pt_packet *packet)
{
    bool is_whole = packet->detail == PT_SIGN_EXTENDED_48 || packet->detail == PT_WHOLE_ADDRESS;
    if (packet->detail == PT_NO_ADDRESS || (!is_whole && !decoder->has_last_address))
        return 0;
    decoder->has_last_address = true;
    return decoder->last_address = pt_packet_address(packet, decoder->last_address);
}

/* The address of a TIP packet that the processor held back until the TNT packet was full. 0 if another comes. */
uint64_t pt_take_deferred_address(struct pt_decoder *decoder);
