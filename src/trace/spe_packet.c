#include "trace/spe_packet.h"

enum {
    HEADER_PADDING = 0x00,
    HEADER_END = 0x01,
    HEADER_EXTENDED = 0x20,
    EXTENDED_INDEX_MASK = 0x03,
    LONGEST_PADDING = 16
};

static const struct packet_format {
    uint8_t mask, header, index_mask;
    enum spe_packet_type type;
} formats[] = {
    {0xf8, 0xb0, 0x07, SPE_ADDRESS},     {0xf8, 0x98, 0x07, SPE_COUNTER},   {0xfc, 0x48, 0x03, SPE_OPERATION},
    {0xcf, 0x42, 0x00, SPE_EVENTS},      {0xff, 0x71, 0x00, SPE_TIMESTAMP}, {0xfc, 0x64, 0x03, SPE_CONTEXT},
    {0xcf, 0x43, 0x00, SPE_DATA_SOURCE},
};

static const struct packet_format *format_of(uint8_t header)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if ((header & formats[i].mask) == formats[i].header)
            return &formats[i];
    return NULL;
}

/* Its size is in the header, and it is little-endian. */
static uint64_t read_payload(struct cursor *in, uint8_t header)
{
    size_t size = (size_t)1 << (header >> 4 & 3);
    const uint8_t *bytes = cursor_bytes(in, size);
    uint64_t payload = 0;
    while (bytes && size--)
        payload = payload << 8 | bytes[size];
    return payload;
}

static struct spe_packet read_padding(struct cursor *in)
{
    for (size_t size = 1; size < LONGEST_PADDING && cursor_left(in) && *in->at == HEADER_PADDING; size++)
        cursor_u8(in);
    return (struct spe_packet){SPE_PADDING};
}

/* Early versions of the architecture have a packet that pads up to a multiple of a power of two. */
static struct spe_packet read_alignment(struct cursor *in, uint8_t header)
{
    cursor_seek(in, align_up(cursor_offset(in), 2U << (header & EXTENDED_INDEX_MASK)));
    return (struct spe_packet){SPE_PADDING};
}

static struct spe_packet read_packet(struct cursor *in)
{
    uint8_t header = cursor_u8(in), high_index = 0;
    if (header == HEADER_PADDING)
        return read_padding(in);
    if (header == HEADER_END)
        return (struct spe_packet){SPE_END};
    bool is_extended = (header & ~EXTENDED_INDEX_MASK) == HEADER_EXTENDED;
    if (is_extended) {
        if (cursor_left(in) && *in->at == HEADER_PADDING)
            return read_alignment(in, header);
        high_index = (uint8_t)((header & EXTENDED_INDEX_MASK) << 3);
        header = cursor_u8(in);
    }
    const struct packet_format *format = format_of(header);
    if (!format || (is_extended && format->type != SPE_ADDRESS && format->type != SPE_COUNTER))
        return (struct spe_packet){SPE_BAD};
    return (struct spe_packet){format->type, high_index | (header & format->index_mask), read_payload(in, header)};
}

struct spe_packet spe_read_packet(struct cursor *in)
{
    struct cursor attempt = *in;
    struct spe_packet packet = read_packet(&attempt);
    if (attempt.failed || packet.type == SPE_BAD) {
        cursor_u8(in);
        return (struct spe_packet){SPE_BAD};
    }
    in->at = attempt.at;
    return packet;
}
