/* The packets of Intel Processor Trace, after volume 3 of Intel's Software Developer's Manual. */
#pragma once

#include "base/cursor.h"
#include "base/output.h"

#define PT_PSB_SIZE 16

enum pt_packet_kind {
    PT_BAD,
    PT_PAD,
    PT_TNT,
    PT_TIP,
    PT_TIP_PGE,
    PT_TIP_PGD,
    PT_FUP,
    PT_TSC,
    PT_TMA,
    PT_MTC,
    PT_CYC,
    PT_CBR,
    PT_PSB,
    PT_PSBEND,
    PT_MODE_EXEC,
    PT_MODE_TSX,
    PT_PIP,
    PT_VMCS,
    PT_OVF,
    PT_STOP,
    PT_MNT,
    PT_PTWRITE,
    PT_EXSTOP,
    PT_MWAIT,
    PT_PWRE,
    PT_PWRX,
    PT_BBP,
    PT_BIP,
    PT_BEP,
    PT_CFE,
    PT_EVD,
    PT_END, /* no packet: the trace ends or has a gap */
};

/* How much of an address a packet holds. The rest is that of the last one. */
enum pt_compression {
    PT_NO_ADDRESS,
    PT_LOW_16,
    PT_LOW_32,
    PT_SIGN_EXTENDED_48,
    PT_LOW_48,
    PT_WHOLE_ADDRESS = 6,
};

enum {
    PT_TSX_INSIDE = 1,
    PT_TSX_ABORT = 2
};

struct pt_packet {
    enum pt_packet_kind kind;
    /* The number of branches of a TNT, the oldest in the highest bit; an enum pt_compression; the fast counter of a
     * TMA; the bits of a MODE.Exec's addresses; the id or type of a BIP, CFE or EVD; the size of a BBP's items. */
    uint16_t detail;
    bool fup_follows;
    uint64_t payload;
};

struct pt_packet_reader {
    struct cursor in;
    uint8_t item_size; /* inside a block of PEBS items, whose headers look like TNT packets; else 0 */
    bool is_cut_short; /* the last packet was bad because the bytes ended in it */
};

static inline bool pt_is_short_tnt(uint8_t header)
{
    return header > 2 && !(header & 1);
}

/* The highest bit that is set only marks the end. */
static inline struct pt_packet pt_tnt_packet(uint64_t bits)
{
    unsigned count = 63 - (unsigned)__builtin_clzll(bits | 1);
    return (struct pt_packet){.kind = PT_TNT, .detail = (uint16_t)count, .payload = bits & ((1ULL << count) - 1)};
}

/* Consumes a packet, or the first byte of what is none. There must be a byte left. */
struct pt_packet pt_packet_read(struct pt_packet_reader *reader);

/* The first PSB packet in those bytes, or NULL. */
const uint8_t *pt_find_psb(const uint8_t *from, const uint8_t *end);

/* The address of a TIP or FUP packet that has one. */
uint64_t pt_packet_address(const struct pt_packet *packet, uint64_t last);

/* Its name and content, as in perf's dumps. */
void pt_packet_describe(struct output *out, const struct pt_packet *packet);

/* A line for each packet, as under `perf report -D`. */
void pt_packets_dump(struct output *out, const uint8_t *bytes, size_t size);

/* The same for the words of the AUXTRACE_INFO record. */
void pt_info_dump(struct output *out, struct cursor *in);
