/* The packets of one buffer, whose pieces may cut a packet in two, overlap, or leave gaps. */
#pragma once

#include "trace/decoder.h"
#include "trace/pt_packet.h"

/* What a piece adds to those before it. */
struct pt_stretch {
    const uint8_t *start, *end;
    uint64_t position; /* of `start` among all the stretches' bytes */
    uint64_t reference;
    bool follows_gap;
};

/* A copy reads ahead without disturbing the original. */
struct pt_stream {
    struct pt_packet_reader reader;
    const struct pt_stretch *stretch, *last;
};

/* A stretch for each piece, for the caller to free. */
struct pt_stretch *pt_stretches_of(const struct trace_buffer *buffer, bool may_overlap);

/* There must be a stretch. */
struct pt_stream pt_stream_over(const struct pt_stretch *stretches, size_t count);

static inline uint64_t pt_stream_position(const struct pt_stream *stream)
{
    return stream->stretch->position + cursor_offset(&stream->reader.in);
}

struct pt_packet pt_stream_read_across(struct pt_stream *stream);

/* The next packet other than padding. PT_END at a gap or the end, as often as it is asked. */
static inline struct pt_packet pt_stream_read(struct pt_stream *stream)
{
    struct cursor *in = &stream->reader.in;
    while (LIKELY(cursor_left(in) >= PT_PSB_SIZE)) {
        if (pt_is_short_tnt(*in->at) && !stream->reader.item_size)
            return pt_tnt_packet(cursor_u8(in) >> 1);
        if (*in->at)
            return pt_packet_read(&stream->reader);
        cursor_u8(in);
    }
    return pt_stream_read_across(stream);
}

/* Moves up to the next PSB packet. False if a gap or the end comes first. */
bool pt_stream_seek_psb(struct pt_stream *stream);

/* After PT_END. False at the end. */
bool pt_stream_cross_gap(struct pt_stream *stream);
