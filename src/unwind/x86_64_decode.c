/* Just enough of the instruction set to find each instruction's length and its effect on rsp, rbp and rip. */
#include "unwind/x86_64.h"

enum {
    ENCODED_RSP = 4,
    ENCODED_RBP = 5,
    NO_REGISTER = -1,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    TWO_BYTE = 0x100, /* added to the opcodes that follow 0f */
    VECTOR = 0x200,   /* stands for all that follow 0f 38, 0f 3a or a VEX or EVEX prefix */
    MOST_PREFIXES = 14
};

/* What follows each opcode, sixteen to a line.
 *   .  nothing              b  a byte      z  16 or 32 bits     v  16, 32 or 64 bits     x  not followed here
 *   m  a ModRM operand      B  that and a byte                  Z  that and 16 or 32 bits
 *   d  32 bits              w  16 bits     q  64 bits           p  it is a prefix */
/* clang-format off */
static const char operand_forms[] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp" "................" "xxxmppppzZbBxxxx" "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "qqqq....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZx.xxxxxx" "mmmmxxx.mmmmmmmm" "bbbbxxxxddxbxxxx" "pxppx.mm..xx..mm"
    /* after 0f */
    "mmmmx.xxxxxxxmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "x.x.xxxxxxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.xxxxmmmm"
    "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmmmmmmmmxBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";
/* clang-format on */

struct encoding {
    unsigned opcode;
    uint8_t rex;
    bool is_16_bit;
    int extension; /* the middle field of ModRM, as a part of the opcode */
    int reg;       /* the same, as a register */
    int direct;    /* the other operand, if it is a register */
    int base;      /* of the other operand, if it is in memory and has no index */
    bool is_relative;
    int32_t displacement;
    int64_t immediate;
};

static char read_vector_opcode(struct cursor *code, uint8_t prefix)
{
    unsigned map = prefix == 0xc5 ? 1 : cursor_u8(code) & 7;
    cursor_bytes(code, prefix == 0x62 ? 2 : 1);
    uint8_t opcode = cursor_u8(code);
    if (map == 1)
        return operand_forms[TWO_BYTE + opcode] == 'B' ? 'B' : opcode == 0x77 ? '.' : 'm';
    return map == 3 ? 'B' : 'm';
}

/* Returns the form of the operands. */
static char read_opcode(struct cursor *code, struct encoding *encoding)
{
    uint8_t byte = cursor_u8(code);
    for (int i = 0; i < MOST_PREFIXES && operand_forms[byte] == 'p'; i++, byte = cursor_u8(code)) {
        encoding->rex = byte >> 4 == 4 ? byte : 0;
        encoding->is_16_bit |= byte == 0x66;
    }
    encoding->opcode = VECTOR;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62)
        return read_vector_opcode(code, byte);
    unsigned opcode = byte == 0x0f ? TWO_BYTE + cursor_u8(code) : byte;
    if (opcode == TWO_BYTE + 0x38 || opcode == TWO_BYTE + 0x3a) {
        cursor_u8(code);
        return opcode == TWO_BYTE + 0x3a ? 'B' : 'm';
    }
    encoding->opcode = opcode;
    return operand_forms[opcode];
}

static int extend(int field, const struct encoding *encoding, uint8_t rex_bit)
{
    return (field & 7) | (encoding->rex & rex_bit ? 8 : 0);
}

static void read_modrm(struct cursor *code, struct encoding *encoding)
{
    uint8_t modrm = cursor_u8(code);
    int mode = modrm >> 6, base = modrm & 7;
    encoding->extension = modrm >> 3 & 7;
    encoding->reg = extend(modrm >> 3, encoding, REX_R);
    if (mode == 3) {
        encoding->direct = extend(base, encoding, REX_B);
        return;
    }
    encoding->is_relative = mode == 0 && base == ENCODED_RBP;
    bool has_index = false;
    if (base == ENCODED_RSP) {
        uint8_t scaled = cursor_u8(code);
        has_index = extend(scaled >> 3, encoding, REX_X) != ENCODED_RSP;
        base = scaled & 7;
    }
    bool has_base = mode != 0 || base != ENCODED_RBP;
    if (has_base && !has_index)
        encoding->base = extend(base, encoding, REX_B);
    if (mode == 1)
        encoding->displacement = (int8_t)cursor_u8(code); /* NOLINT(bugprone-signed-char-misuse) */
    else if (mode == 2 || !has_base)
        encoding->displacement = (int32_t)cursor_u32(code);
}

static int64_t read_immediate(struct cursor *code, const struct encoding *encoding, char form)
{
    bool is_wide = encoding->rex & REX_W;
    if (form == 'q' || (form == 'v' && is_wide))
        return (int64_t)cursor_u64(code);
    if (form == 'z' || form == 'Z' || form == 'v')
        form = encoding->is_16_bit && !is_wide ? 'w' : 'd';
    if (form == 'd')
        return (int32_t)cursor_u32(code);
    if (form == 'w')
        return (int16_t)cursor_u16(code);
    return form == 'b' || form == 'B' ? (int8_t)cursor_u8(code) : 0;
}

static bool read_encoding(struct cursor *code, struct encoding *encoding)
{
    *encoding = (struct encoding){.reg = NO_REGISTER, .direct = NO_REGISTER, .base = NO_REGISTER};
    char form = read_opcode(code, encoding);
    if (form == 'm' || form == 'B' || form == 'Z')
        read_modrm(code, encoding);
    bool is_test = (encoding->opcode == 0xf6 || encoding->opcode == 0xf7) && encoding->extension < 2;
    if (is_test)
        form = encoding->opcode == 0xf6 ? 'b' : 'z';
    encoding->immediate = read_immediate(code, encoding, form);
    return form != 'x' && form != 'p' && !code->failed;
}

/* The register that an ordinary integer instruction writes, or NO_REGISTER. */
static int destination(const struct encoding *encoding)
{
    unsigned opcode = encoding->opcode;
    switch (opcode) {
    case 0x00 ... 0x37:
        return !(opcode & 1) ? NO_REGISTER : opcode & 2 ? encoding->reg : encoding->direct;
    case 0x81:
    case 0x83:
        return encoding->extension == 7 ? NO_REGISTER : encoding->direct;
    case 0xf7:
        return encoding->extension == 2 || encoding->extension == 3 ? encoding->direct : NO_REGISTER;
    case 0x87:
        return encoding->reg == ENCODED_RSP || encoding->reg == ENCODED_RBP ? encoding->reg : encoding->direct;
    case 0x89:
    case 0xc1:
    case 0xc7:
    case 0xd1:
    case 0xd3:
    case 0xff:
        return encoding->direct;
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x8b:
    case 0x8d:
    case TWO_BYTE + 0x40 ... TWO_BYTE + 0x4f:
    case TWO_BYTE + 0xaf:
    case TWO_BYTE + 0xb6 ... TWO_BYTE + 0xb8:
    case TWO_BYTE + 0xbc ... TWO_BYTE + 0xbf:
        return encoding->reg;
    case 0x90 ... 0x97:
    case 0xb8 ... 0xbf:
        return extend((int)opcode, encoding, REX_B);
    default:
        return NO_REGISTER;
    }
}

/* Whether it computes a register plus a constant, as mov, lea, add and sub may. */
static bool computes_sum(const struct encoding *encoding, int base, int32_t *constant)
{
    unsigned opcode = encoding->opcode;
    *constant = opcode == 0x8d ? encoding->displacement : 0;
    if (!(encoding->rex & REX_W))
        return false;
    if ((opcode == 0x81 || opcode == 0x83) && (encoding->extension == 0 || encoding->extension == 5)) {
        *constant = (int32_t)(encoding->extension ? -encoding->immediate : encoding->immediate);
        return encoding->direct == base;
    }
    return (opcode == 0x89 && encoding->reg == base) || (opcode == 0x8b && encoding->direct == base) ||
           (opcode == 0x8d && encoding->base == base);
}

static struct instruction describe_data(const struct encoding *encoding)
{
    struct instruction result = {.flow = FLOW_NEXT};
    int written = destination(encoding);
    int32_t constant;
    if (written == ENCODED_RSP) {
        if (computes_sum(encoding, ENCODED_RSP, &constant))
            result.stack_change = constant;
        else if (computes_sum(encoding, ENCODED_RBP, &result.frame_distance))
            result.loads_stack_pointer = true;
        else
            result.loses_stack_pointer = true;
    } else if (written == ENCODED_RBP) {
        if (computes_sum(encoding, ENCODED_RSP, &result.frame_distance))
            result.loads_frame_pointer = true;
        else if (encoding->opcode == 0x8b && encoding->base == ENCODED_RSP)
            result.frame_pointer = (struct register_effect){TRANSFER_LOAD, encoding->displacement};
        else
            result.frame_pointer.transfer = TRANSFER_OVERWRITE;
    } else if (encoding->opcode == 0x89 && encoding->reg == ENCODED_RBP && encoding->base == ENCODED_RSP) {
        result.frame_pointer = (struct register_effect){TRANSFER_STORE, encoding->displacement};
    }
    return result;
}

static struct instruction push(int source)
{
    return (struct instruction){.flow = FLOW_NEXT,
                                .stack_change = -WORD_SIZE,
                                .frame_pointer = {source == ENCODED_RBP ? TRANSFER_STORE : TRANSFER_NONE, -WORD_SIZE}};
}

static struct instruction pop(int target)
{
    return (struct instruction){.flow = target == ENCODED_RSP ? FLOW_UNKNOWN : FLOW_NEXT,
                                .stack_change = WORD_SIZE,
                                .frame_pointer.transfer = target == ENCODED_RBP ? TRANSFER_LOAD : TRANSFER_NONE};
}

static struct instruction leave(void)
{
    struct instruction result = pop(ENCODED_RBP);
    result.loads_stack_pointer = true;
    return result;
}

/* Opcode ff. */
static struct instruction describe_indirect(const struct encoding *encoding)
{
    switch (encoding->extension) {
    case 0:
    case 1:
        return describe_data(encoding);
    case 2:
        return (struct instruction){.flow = FLOW_CALL};
    case 4:
        return (struct instruction){.flow = encoding->is_relative ? FLOW_STUB : FLOW_UNKNOWN};
    case 6:
        return push(NO_REGISTER);
    default:
        return (struct instruction){.flow = FLOW_UNKNOWN};
    }
}

struct instruction x86_64_decode(struct cursor *code)
{
    struct encoding encoding;
    if (!read_encoding(code, &encoding))
        return (struct instruction){.flow = FLOW_UNKNOWN};
    uint64_t target = code->origin + cursor_offset(code) + (uint64_t)encoding.immediate;
    switch (encoding.opcode) {
    case 0x50 ... 0x57:
        return push(extend((int)encoding.opcode, &encoding, REX_B));
    case 0x58 ... 0x5f:
        return pop(extend((int)encoding.opcode, &encoding, REX_B));
    case 0x68:
    case 0x6a:
    case 0x9c:
        return push(NO_REGISTER);
    case 0x8f:
    case 0x9d:
        return pop(encoding.direct);
    case 0xc9:
        return leave();
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case TWO_BYTE + 0x80 ... TWO_BYTE + 0x8f:
        return (struct instruction){.flow = FLOW_BRANCH, .target = target};
    case 0xe9:
    case 0xeb:
        return (struct instruction){.flow = FLOW_JUMP, .target = target};
    case 0xe8:
        return (struct instruction){.flow = FLOW_CALL, .target = target};
    case 0xc2:
    case 0xc3:
        return (struct instruction){.flow = FLOW_RETURN};
    case 0xff:
        return describe_indirect(&encoding);
    default:
        return describe_data(&encoding);
    }
}
