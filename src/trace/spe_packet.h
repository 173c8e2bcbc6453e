/* The packets of an SPE record, after the chapter on its format in the Arm Architecture Reference Manual. */
#pragma once

#include "base/cursor.h"
#include "base/output.h"

enum spe_packet_type {
    SPE_BAD,
    SPE_PADDING,
    SPE_END,
    SPE_TIMESTAMP,
    SPE_ADDRESS,
    SPE_COUNTER,
    SPE_CONTEXT,
    SPE_OPERATION,
    SPE_EVENTS,
    SPE_DATA_SOURCE
};

/* The index of an address packet. */
enum {
    SPE_INSTRUCTION_ADDRESS,
    SPE_TARGET_ADDRESS,
    SPE_VIRTUAL_ADDRESS,
    SPE_PHYSICAL_ADDRESS,
    SPE_PREVIOUS_TARGET_ADDRESS
};

/* Of a counter packet. */
enum {
    SPE_TOTAL_LATENCY,
    SPE_ISSUE_LATENCY,
    SPE_TRANSLATION_LATENCY
};

/* Of an operation packet. */
enum {
    SPE_OTHER_OPERATION,
    SPE_LOAD_OR_STORE,
    SPE_BRANCH
};

/* Bits of payloads. */
enum {
    SPE_IS_STORE = 1 << 0,

    SPE_L1D_ACCESS = 1 << 2,
    SPE_L1D_REFILL = 1 << 3,
    SPE_TLB_ACCESS = 1 << 4,
    SPE_TLB_WALK = 1 << 5,
    SPE_MISPREDICTED = 1 << 7,
    SPE_LLC_ACCESS = 1 << 8,
    SPE_LLC_MISS = 1 << 9,
    SPE_REMOTE_ACCESS = 1 << 10
};

struct spe_packet {
    enum spe_packet_type type;
    uint8_t index;
    uint64_t payload;
};

/* The cursor is not at its end. A bad packet, or one that is cut short, takes one byte. */
struct spe_packet spe_read_packet(struct cursor *in);

/* An address packet has these in its top byte. */
static inline uint64_t spe_address(uint64_t payload)
{
    return payload << 8 >> 8;
}

static inline unsigned spe_exception_level(uint64_t payload)
{
    return payload >> 61 & 3;
}

static inline bool spe_is_non_secure(uint64_t payload)
{
    return payload >> 63;
}

/* For struct trace_kind, in trace/spe_dump.c. */
void spe_dump(struct output *out, const uint8_t *bytes, size_t size);
void spe_info_dump(struct output *out, struct cursor *in);
