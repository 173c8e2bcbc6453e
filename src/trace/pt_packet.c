#include "trace/pt_packet.h"

#define EXTENDED 0x02
#define FUP_FOLLOWS 0x80

static const uint8_t psb_bytes[PT_PSB_SIZE] = {2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82};

static uint64_t read_number(struct cursor *in, unsigned size)
{
    const uint8_t *bytes = cursor_bytes(in, size);
    uint64_t number = 0;
    for (unsigned i = 0; bytes && i < size; i++)
        number |= (uint64_t)bytes[i] << 8 * i;
    return number;
}

static struct pt_packet with_payload(enum pt_packet_kind kind, struct cursor *in, unsigned size)
{
    return (struct pt_packet){.kind = kind, .payload = read_number(in, size)};
}

static struct pt_packet read_address(enum pt_packet_kind kind, uint8_t header, struct cursor *in)
{
    static const int8_t sizes[] = {0, 2, 4, 6, 6, -1, 8, -1};
    uint8_t compression = header >> 5;
    if (sizes[compression] < 0)
        return (struct pt_packet){0};
    return (struct pt_packet){
        .kind = kind, .detail = compression, .payload = read_number(in, (unsigned)sizes[compression])};
}

static struct pt_packet read_cycles(uint8_t header, struct cursor *in)
{
    struct pt_packet packet = {.kind = PT_CYC, .payload = header >> 3};
    bool more = header & 4;
    for (unsigned shift = 5; more; shift += 7) {
        if (shift > 63)
            return (struct pt_packet){0};
        uint8_t byte = cursor_u8(in);
        packet.payload |= (uint64_t)(byte >> 1) << shift;
        more = byte & 1;
    }
    return packet;
}

static struct pt_packet read_mode(struct cursor *in)
{
    uint8_t mode = cursor_u8(in), low = mode & 3;
    if (low == 3 || mode >> 5 > 1)
        return (struct pt_packet){0};
    if (mode >> 5)
        return (struct pt_packet){.kind = PT_MODE_TSX, .payload = low};
    return (struct pt_packet){.kind = PT_MODE_EXEC, .detail = low == 1 ? 64 : low ? 32 : 16, .payload = mode};
}

static struct pt_packet read_typed(enum pt_packet_kind kind, struct cursor *in, uint8_t type_mask, unsigned size)
{
    uint8_t type = cursor_u8(in);
    return (struct pt_packet){.kind = kind,
                              .detail = type & type_mask,
                              .fup_follows = kind == PT_CFE && type & FUP_FOLLOWS,
                              .payload = read_number(in, size)};
}

static struct pt_packet read_extended(struct cursor *in)
{
    uint8_t opcode = cursor_u8(in);
    struct pt_packet packet = {.fup_follows = opcode & FUP_FOLLOWS};
    switch (opcode) {
    case 0x82: {
        const void *rest = cursor_bytes(in, PT_PSB_SIZE - 2);
        return (struct pt_packet){.kind = rest && !memcmp(rest, psb_bytes, PT_PSB_SIZE - 2) ? PT_PSB : PT_BAD};
    }
    case 0x23:
        return (struct pt_packet){.kind = PT_PSBEND};
    case 0xf3:
        return (struct pt_packet){.kind = PT_OVF};
    case 0x83:
        return (struct pt_packet){.kind = PT_STOP};
    case 0xa3:
        return pt_tnt_packet(read_number(in, 6));
    case 0x43:
        return with_payload(PT_PIP, in, 6);
    case 0xc8:
        return with_payload(PT_VMCS, in, 5);
    case 0x03:
        return with_payload(PT_CBR, in, 2);
    case 0xc2:
        return with_payload(PT_MWAIT, in, 8);
    case 0x22:
        return with_payload(PT_PWRE, in, 2);
    case 0xa2:
        return with_payload(PT_PWRX, in, 5);
    case 0xc3:
        return cursor_u8(in) == 0x88 ? with_payload(PT_MNT, in, 8) : (struct pt_packet){0};
    case 0x13:
        return read_typed(PT_CFE, in, 0x1f, 1);
    case 0x53:
        return read_typed(PT_EVD, in, 0x3f, 8);
    case 0x73: {
        uint64_t fields = read_number(in, 5);
        return (struct pt_packet){.kind = PT_TMA, .detail = fields >> 24 & 0x1ff, .payload = fields & 0xffff};
    }
    case 0x63: {
        uint8_t type = cursor_u8(in);
        return (struct pt_packet){.kind = PT_BBP, .detail = type >> 7 ? 4 : 8, .payload = type & 0x1f};
    }
    case 0x12:
    case 0x32:
    case 0x92:
    case 0xb2:
        packet.kind = PT_PTWRITE;
        packet.payload = read_number(in, opcode & 0x20 ? 8 : 4);
        return packet;
    case 0x62:
    case 0xe2:
        packet.kind = PT_EXSTOP;
        return packet;
    case 0x33:
    case 0xb3:
        packet.kind = PT_BEP;
        return packet;
    default:
        return (struct pt_packet){0};
    }
}

static struct pt_packet read_any(struct cursor *in, unsigned item_size)
{
    uint8_t header = cursor_u8(in);
    if (item_size && (header & 7) == 4)
        return (struct pt_packet){.kind = PT_BIP, .detail = header >> 3, .payload = read_number(in, item_size)};
    if (header == EXTENDED)
        return read_extended(in);
    if (pt_is_short_tnt(header))
        return pt_tnt_packet(header >> 1);
    if (!header)
        return (struct pt_packet){.kind = PT_PAD};
    if (header & 2)
        return read_cycles(header, in);
    switch (header & 0x1f) {
    case 0x0d:
        return read_address(PT_TIP, header, in);
    case 0x11:
        return read_address(PT_TIP_PGE, header, in);
    case 0x01:
        return read_address(PT_TIP_PGD, header, in);
    case 0x1d:
        return read_address(PT_FUP, header, in);
    default:
        return header == 0x99   ? read_mode(in)
               : header == 0x19 ? with_payload(PT_TSC, in, 7)
               : header == 0x59 ? with_payload(PT_MTC, in, 1)
                                : (struct pt_packet){0};
    }
}

static bool may_stand_in_block(enum pt_packet_kind kind)
{
    const uint32_t kinds = 1U << PT_BAD | 1U << PT_PAD | 1U << PT_TSC | 1U << PT_TMA | 1U << PT_MTC | 1U << PT_FUP |
                           1U << PT_CYC | 1U << PT_CBR | 1U << PT_MNT | 1U << PT_EXSTOP | 1U << PT_PWRE |
                           1U << PT_PWRX | 1U << PT_BIP;
    return kinds >> kind & 1;
}

struct pt_packet pt_packet_read(struct pt_packet_reader *reader)
{
    struct cursor in = reader->in;
    struct pt_packet packet = read_any(&in, reader->item_size);
    if (in.failed || packet.kind == PT_BAD) {
        reader->is_cut_short = in.failed;
        reader->in.at++;
        return (struct pt_packet){0};
    }
    reader->in.at = in.at;
    if (packet.kind == PT_BBP)
        reader->item_size = (uint8_t)packet.detail;
    else if (!may_stand_in_block(packet.kind))
        reader->item_size = 0;
    return packet;
}

const uint8_t *pt_find_psb(const uint8_t *from, const uint8_t *end)
{
    return memmem(from, (size_t)(end - from), psb_bytes, sizeof psb_bytes);
}

uint64_t pt_packet_address(const struct pt_packet *packet, uint64_t last)
{
    switch (packet->detail) {
    case PT_LOW_16:
        return last >> 16 << 16 | packet->payload;
    case PT_LOW_32:
        return last >> 32 << 32 | packet->payload;
    case PT_LOW_48:
        return last >> 48 << 48 | packet->payload;
    case PT_SIGN_EXTENDED_48:
        return packet->payload >> 47 ? packet->payload | 0xffffULL << 48 : packet->payload;
    default:
        return packet->payload;
    }
}
