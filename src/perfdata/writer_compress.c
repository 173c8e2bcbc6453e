#include "perfdata/writer_compress.h"

#include "perfdata/encode.h"

enum {
    LARGEST_PAYLOAD = UINT16_MAX - sizeof(struct perf_event_header),
    PIECE_SIZE = 60 * 1024, /* fits a record even if it does not shrink */
};

static struct error *compress_piece(ZSTD_CCtx *stream, const char *bytes, size_t size, struct output *out)
{
    ZSTD_inBuffer input = {bytes, size, 0};
    for (size_t unflushed = size; unflushed;) {
        size_t start = encode_begin(out, RECORD_COMPRESSED, 0);
        ZSTD_outBuffer payload = {output_reserve(out, LARGEST_PAYLOAD), LARGEST_PAYLOAD, 0};
        unflushed = ZSTD_compressStream2(stream, &payload, &input, ZSTD_e_flush);
        if (ZSTD_isError(unflushed))
            return error_new("cannot compress the recording: %s", ZSTD_getErrorName(unflushed));
        out->size += payload.pos;
        encode_set_size(out, start);
    }
    return NULL;
}

struct error *compress_records(ZSTD_CCtx *stream, const char *records, size_t size, struct output *out)
{
    size_t piece = 0;
    for (size_t at = 0; at < size;) {
        struct record record = record_at(records + at);
        bool stays_plain = record.type >= RECORD_FIRST_TOOL_TYPE;
        if (stays_plain || at + record.size - piece > PIECE_SIZE) {
            TRY(compress_piece(stream, records + piece, at - piece, out));
            piece = at;
        }
        at += record.size;
        if (stays_plain) {
            output_bytes(out, record.bytes, record.size);
            piece = at;
        }
    }
    return compress_piece(stream, records + piece, size - piece, out);
}
