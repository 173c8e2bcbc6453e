/* Packets as text. */
#include <inttypes.h>

#include "base/disarmed.h"
#include "trace/labelled_words.h"
#include "trace/pt_packet.h"

/* Padding shares the line of the packet before it, up to this many bytes. */
#define PADDED_LINE 8

static const char *const names[] = {
    [PT_BAD] = "Bad packet!",   [PT_PAD] = "PAD",         [PT_TNT] = "TNT",
    [PT_TIP] = "TIP",           [PT_TIP_PGE] = "TIP.PGE", [PT_TIP_PGD] = "TIP.PGD",
    [PT_FUP] = "FUP",           [PT_TSC] = "TSC",         [PT_TMA] = "TMA",
    [PT_MTC] = "MTC",           [PT_CYC] = "CYC",         [PT_CBR] = "CBR",
    [PT_PSB] = "PSB",           [PT_PSBEND] = "PSBEND",   [PT_MODE_EXEC] = "MODE.Exec",
    [PT_MODE_TSX] = "MODE.TSX", [PT_PIP] = "PIP",         [PT_VMCS] = "VMCS",
    [PT_OVF] = "OVF",           [PT_STOP] = "TraceSTOP",  [PT_MNT] = "MNT",
    [PT_PTWRITE] = "PTWRITE",   [PT_EXSTOP] = "EXSTOP",   [PT_MWAIT] = "MWAIT",
    [PT_PWRE] = "PWRE",         [PT_PWRX] = "PWRX",       [PT_BBP] = "BBP",
    [PT_BIP] = "BIP",           [PT_BEP] = "BEP",         [PT_CFE] = "CFE",
    [PT_EVD] = "EVD",           [PT_END] = "end",
};

static void describe_branches(struct output *out, const struct pt_packet *packet)
{
    output_char(out, ' ');
    for (unsigned bit = packet->detail; bit--;)
        output_char(out, packet->payload >> bit & 1 ? 'T' : 'N');
    output_printf(out, " (%u)", packet->detail);
}

/* Those that tell of power, and of other things than the flow and its time. */
static void describe_side_packet(struct output *out, const struct pt_packet *packet)
{
    uint64_t payload = packet->payload;
    unsigned low = (unsigned)payload, detail = packet->detail;
    switch (packet->kind) {
    case PT_PTWRITE:
        output_printf(out, " 0x%" PRIx64 " IP:%d", payload, packet->fup_follows);
        break;
    case PT_EXSTOP:
    case PT_BEP:
        output_printf(out, " IP:%d", packet->fup_follows);
        break;
    case PT_MWAIT:
        output_printf(out, " 0x%" PRIx64 " Hints 0x%x Extensions 0x%" PRIx64, payload, low & 0xff, payload >> 32 & 3);
        break;
    case PT_PWRE:
        output_printf(out, " 0x%x HW:%u CState:%u Sub-CState:%u", low, low >> 7 & 1, low >> 12, low >> 8 & 15);
        break;
    case PT_PWRX:
        output_printf(out, " 0x%" PRIx64 " Last CState:%u Deepest CState:%u Wake Reason 0x%x", payload, low >> 4 & 15,
                      low & 15, low >> 8 & 15);
        break;
    case PT_BBP:
        output_printf(out, " SZ %u-byte Type 0x%x", detail, low);
        break;
    case PT_BIP:
        output_printf(out, " ID 0x%02x Value 0x%" PRIx64, detail, payload);
        break;
    case PT_CFE:
        output_printf(out, " IP:%d Type 0x%02x Vector 0x%x", packet->fup_follows, detail, low);
        break;
    case PT_EVD:
        output_printf(out, " Type 0x%02x Payload 0x%" PRIx64, detail, payload);
        break;
    default:
        break;
    }
}

void pt_packet_describe(struct output *out, const struct pt_packet *packet)
{
    uint64_t payload = packet->payload;
    unsigned low = (unsigned)payload, detail = packet->detail;
    output_text(out, names[packet->kind]);
    switch (packet->kind) {
    case PT_TNT:
        describe_branches(out, packet);
        break;
    case PT_TIP:
    case PT_TIP_PGE:
    case PT_TIP_PGD:
    case PT_FUP:
        if (detail == PT_NO_ADDRESS)
            output_text(out, " no ip");
        else
            output_printf(out, " 0x%" PRIx64, payload);
        break;
    case PT_TSC:
    case PT_MTC:
    case PT_CYC:
    case PT_CBR:
    case PT_VMCS:
    case PT_MNT:
        output_printf(out, " 0x%" PRIx64, payload);
        break;
    case PT_TMA:
        output_printf(out, " CTC 0x%x FC 0x%x", low, detail);
        break;
    case PT_MODE_EXEC:
        output_printf(out, " IF:%u %u", low >> 2 & 1, detail);
        break;
    case PT_MODE_TSX:
        output_printf(out, " TXAbort:%u InTX:%u", low >> 1, low & 1);
        break;
    case PT_PIP:
        output_printf(out, " 0x%" PRIx64 " (NR=%u)", payload >> 1, low & 1);
        break;
    default:
        describe_side_packet(out, packet);
    }
}

void pt_packets_dump(struct output *out, const uint8_t *bytes, size_t size)
{
    struct pt_packet_reader reader = {.in = cursor_over(bytes, size)};
    struct cursor *in = &reader.in;
    output_printf(out, ". ... Intel Processor Trace data: size %zu bytes\n", size);
    while (cursor_left(in)) {
        const uint8_t *first = in->at;
        output_printf(out, ".  %08zx: ", cursor_offset(in));
        struct pt_packet packet = pt_packet_read(&reader);
        while (packet.kind != PT_BAD && in->at - first < PADDED_LINE && cursor_left(in) && !*in->at)
            cursor_u8(in);
        for (const uint8_t *byte = first; byte < in->at; byte++)
            output_printf(out, " %02x", *byte);
        output_repeat(out, ' ', 3 * (PT_PSB_SIZE - (in->at - first)) + 1);
        pt_packet_describe(out, &packet);
        output_char(out, '\n');
    }
}

void pt_info_dump(struct output *out, struct cursor *in)
{
    static const struct labelled_word words[] = {
        {"  PMU Type            "},       {"  Time Shift          "},       {"  Time Muliplier      "},
        {"  Time Zero           "},       {"  Cap Time Zero       "},       {"  TSC bit             ", true},
        {"  NoRETComp bit       ", true}, {"  Have sched_switch   "},       {"  Snapshot mode       "},
        {"  Per-cpu maps        "},       {"  MTC bit             ", true}, {"  MTC freq bits       ", true},
        {"  TSC:CTC numerator   "},       {"  TSC:CTC denominator "},       {"  CYC bit             ", true},
        {"  Max non-turbo ratio "},
    };
    labelled_words_write(out, in, words, ARRAY_SIZE(words));
    if (cursor_left(in) < sizeof(uint64_t))
        return;
    uint64_t length = cursor_u64(in);
    const char *filter = length ? cursor_string(in) : "";
    output_printf(out, "  Filter string len.  %" PRIu64 "\n  Filter string       ", length);
    output_disarmed(out, filter);
    output_char(out, '\n');
    cursor_bytes(in, cursor_left(in) % sizeof(uint64_t));
    labelled_words_write(out, in, &(struct labelled_word){"  Cap Event Trace     "}, 1);
}
