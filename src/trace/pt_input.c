#include "trace/pt_input.h"

#include <inttypes.h>

void pt_log_packet(struct pt_decoder *decoder, const struct pt_packet *packet)
{
    CLEANUP(output_free) struct output text = {0};
    pt_packet_describe(&text, packet);
    trace_emit_log(decoder->sink, "buffer %u up to %#" PRIx64 ", tick %#" PRIx64 ": %s", decoder->buffer->number,
                   pt_stream_position(&decoder->stream), decoder->clock.now, output_string(&text));
}

enum pt_packet_kind pt_peek_kind(struct pt_decoder *decoder)
{
    while (pt_is_incidental(pt_next_kind(decoder->stream)))
        pt_read_packet(decoder, false);
    return pt_next_kind(decoder->stream);
}

uint64_t pt_take_deferred_address(struct pt_decoder *decoder)
{
    if (pt_peek_kind(decoder) != PT_TIP)
        return 0;
    struct pt_packet packet = pt_read_packet(decoder, false);
    return pt_take_address(decoder, &packet);
}
