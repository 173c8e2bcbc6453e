#include "trace/pt_stream.h"

#define MOST_PADDING 7

static const uint8_t *last_psb(const struct trace_piece *piece)
{
    const uint8_t *last = NULL, *end = piece->bytes + piece->size;
    for (const uint8_t *psb = pt_find_psb(piece->bytes, end); psb; psb = pt_find_psb(psb + PT_PSB_SIZE, end))
        last = psb;
    return last;
}

/* A snapshot that holds all from the last PSB of the one before it goes on where that ends. */
static void join_snapshots(const struct trace_piece *earlier, struct pt_stretch *before, struct pt_stretch *after)
{
    const uint8_t *tail = last_psb(earlier), *end = before->end;
    after->follows_gap = true;
    if (!tail)
        return;
    while (before->end - end < MOST_PADDING && !end[-1])
        end--;
    const uint8_t *again = memmem(after->start, (size_t)(after->end - after->start), tail, (size_t)(end - tail));
    if (!again)
        return;
    after->start = again + ((end > before->start ? end : before->start) - tail);
    after->start = after->start < after->end ? after->start : after->end;
    before->end = end > before->start ? end : before->start;
    after->follows_gap = false;
}

struct pt_stretch *pt_stretches_of(const struct trace_buffer *buffer, bool may_overlap)
{
    struct pt_stretch *stretches = xcalloc(buffer->piece_count, sizeof *stretches);
    for (size_t i = 0; i < buffer->piece_count; i++) {
        const struct trace_piece *piece = &buffer->pieces[i];
        struct pt_stretch *stretch = &stretches[i];
        *stretch = (struct pt_stretch){.start = piece->bytes,
                                       .end = piece->bytes + piece->size,
                                       .reference = piece->reference,
                                       .follows_gap = piece->follows_loss};
        if (!i)
            continue;
        if (may_overlap)
            join_snapshots(piece - 1, stretch - 1, stretch);
        stretch->position = stretch[-1].position + (size_t)(stretch[-1].end - stretch[-1].start);
    }
    return stretches;
}

static void enter(struct pt_stream *stream, const struct pt_stretch *stretch)
{
    stream->stretch = stretch;
    stream->reader.in = cursor_over(stretch->start, (size_t)(stretch->end - stretch->start));
}

struct pt_stream pt_stream_over(const struct pt_stretch *stretches, size_t count)
{
    struct pt_stream stream = {.last = stretches + count - 1};
    enter(&stream, stretches);
    return stream;
}

static bool has_byte(struct pt_stream *stream)
{
    while (!cursor_left(&stream->reader.in)) {
        if (stream->stretch == stream->last || stream->stretch[1].follows_gap)
            return false;
        enter(stream, stream->stretch + 1);
    }
    return true;
}

struct pt_packet pt_stream_read_across(struct pt_stream *stream)
{
    while (has_byte(stream) && !*stream->reader.in.at)
        cursor_u8(&stream->reader.in);
    uint8_t joined[PT_PSB_SIZE];
    size_t size = 0;
    for (struct pt_stream ahead = *stream; size < sizeof joined && has_byte(&ahead);)
        joined[size++] = cursor_u8(&ahead.reader.in);
    if (!size)
        return (struct pt_packet){.kind = PT_END};

    struct pt_packet_reader reader = {.in = cursor_over(joined, size), .item_size = stream->reader.item_size};
    struct pt_packet packet = pt_packet_read(&reader);
    bool is_cut_short = packet.kind == PT_BAD && reader.is_cut_short;
    for (size_t left = is_cut_short ? size : cursor_offset(&reader.in); left && has_byte(stream); left--)
        cursor_u8(&stream->reader.in);
    stream->reader.item_size = reader.item_size;
    return is_cut_short ? (struct pt_packet){.kind = PT_END} : packet;
}

bool pt_stream_seek_psb(struct pt_stream *stream)
{
    struct cursor *in = &stream->reader.in;
    stream->reader.item_size = 0;
    while (has_byte(stream)) {
        if (cursor_left(in) >= PT_PSB_SIZE) {
            const uint8_t *psb = pt_find_psb(in->at, in->end);
            cursor_seek(in, (size_t)((psb ? psb : in->end - (PT_PSB_SIZE - 1)) - in->start));
        }
        struct pt_stream ahead = *stream;
        if (*in->at && pt_stream_read(&ahead).kind == PT_PSB)
            return true;
        cursor_u8(in);
    }
    return false;
}

bool pt_stream_cross_gap(struct pt_stream *stream)
{
    if (stream->stretch == stream->last)
        return false;
    enter(stream, stream->stretch + 1);
    return true;
}
