#include "view/export/protobuf.h"
#include "base/leb128.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5
};

enum {
    WIRE_TYPE_BITS = 3
};

void protobuf_put_number(struct output *out, unsigned field, uint64_t value)
{
    if (!value)
        return;
    output_uleb128(out, field << WIRE_TYPE_BITS | WIRE_VARINT);
    output_uleb128(out, value);
}

void protobuf_put_part(struct output *out, unsigned field, struct output *part)
{
    output_uleb128(out, field << WIRE_TYPE_BITS | WIRE_BYTES);
    output_uleb128(out, part->size);
    output_bytes(out, part->data, part->size);
    part->size = 0;
}

bool protobuf_next(struct cursor *in, struct protobuf_field *field)
{
    if (!cursor_left(in))
        return false;
    uint64_t tag = cursor_uleb128(in);
    *field = (struct protobuf_field){.id = tag >> WIRE_TYPE_BITS, .bytes = cursor_over(NULL, 0)};
    switch (tag & ((1 << WIRE_TYPE_BITS) - 1)) {
    case WIRE_VARINT:
        field->number = cursor_uleb128(in);
        break;
    case WIRE_64_BITS:
        field->number = cursor_u64(in);
        break;
    case WIRE_32_BITS:
        field->number = cursor_u32(in);
        break;
    case WIRE_BYTES:
        field->has_bytes = true;
        field->bytes = cursor_slice(in, cursor_uleb128(in));
        break;
    default:
        cursor_fail(in);
    }
    if (!field->id)
        cursor_fail(in);
    return !in->failed;
}
