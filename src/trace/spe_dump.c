#include <inttypes.h>

#include "trace/labelled_words.h"
#include "trace/spe_packet.h"

enum {
    BYTE_COLUMNS = 16
};

/* A word that is printed if the payload has that value under the mask. */
struct pattern {
    uint32_t mask, value;
    const char *word;
};

#define BIT_PATTERN(bit, word)                                                                                         \
    {                                                                                                                  \
        1 << (bit), 1 << (bit), word                                                                                   \
    }

/* They end with one that has no word. */
static void write_words(struct output *out, uint64_t payload, const struct pattern *patterns)
{
    for (; patterns->word; patterns++)
        if ((payload & patterns->mask) == patterns->value)
            output_printf(out, " %s", patterns->word);
}

static void write_events(struct output *out, uint64_t payload)
{
    static const struct pattern events[] = {
        BIT_PATTERN(0, "EXCEPTION-GEN"),     BIT_PATTERN(1, "RETIRED"),         BIT_PATTERN(2, "L1D-ACCESS"),
        BIT_PATTERN(3, "L1D-REFILL"),        BIT_PATTERN(4, "TLB-ACCESS"),      BIT_PATTERN(5, "TLB-REFILL"),
        BIT_PATTERN(6, "NOT-TAKEN"),         BIT_PATTERN(7, "MISPRED"),         BIT_PATTERN(8, "LLC-ACCESS"),
        BIT_PATTERN(9, "LLC-REFILL"),        BIT_PATTERN(10, "REMOTE-ACCESS"),  BIT_PATTERN(11, "ALIGNMENT"),
        BIT_PATTERN(17, "SVE-PARTIAL-PRED"), BIT_PATTERN(18, "SVE-EMPTY-PRED"), {0},
    };
    output_text(out, "EV");
    write_words(out, payload, events);
}

static void write_vector_length(struct output *out, uint64_t payload)
{
    output_printf(out, " EVLEN %u", 32U << (payload >> 4 & 7));
}

static void write_other_operation(struct output *out, uint64_t payload)
{
    if ((payload & 0x89) != 0x08) {
        output_text(out, payload & 1 ? "OTHER COND-SELECT" : "OTHER INSN-OTHER");
        return;
    }
    output_text(out, "SVE-OTHER");
    write_vector_length(out, payload);
    write_words(out, payload, (const struct pattern[]){BIT_PATTERN(1, "FP"), BIT_PATTERN(2, "PRED"), {0}});
}

static void write_load_or_store(struct output *out, uint64_t payload)
{
    static const struct pattern kinds[] = {
        {0xe6, 0x06, "AT"},
        {0xea, 0x0a, "EXCL"},
        {0xf2, 0x12, "AR"},
        {0xfe, 0x00, "GP-REG"},
        {0xfe, 0x04, "SIMD-FP"},
        {0xfe, 0x10, "UNSPEC-REG"},
        {0xfe, 0x14, "MTE-TAG"},
        {0xfe, 0x20, "MEMCPY"},
        {0xff, 0x25, "MEMSET"},
        {0xfe, 0x30, "NV-SYSREG"},
        {0},
    };
    output_text(out, payload & SPE_IS_STORE ? "ST" : "LD");
    write_words(out, payload, kinds);
    if ((payload & 0x0a) == 0x08) {
        write_vector_length(out, payload);
        write_words(out, payload, (const struct pattern[]){BIT_PATTERN(2, "PRED"), BIT_PATTERN(7, "SG"), {0}});
    }
}

static void write_branch(struct output *out, uint64_t payload)
{
    static const struct pattern kinds[] = {
        BIT_PATTERN(0, "COND"),
        BIT_PATTERN(1, "IND"),
        BIT_PATTERN(2, "GCS"),
        {0x18, 0x08, "CR-BL"},
        {0x18, 0x10, "CR-RET"},
        {0x18, 0x18, "CR-NON-BL-RET"},
        {0},
    };
    output_char(out, 'B');
    write_words(out, payload, kinds);
}

static void write_unknown(struct output *out, const char *name, const struct spe_packet *packet)
{
    output_printf(out, "%s 0x%" PRIx64 " (%u)", name, packet->payload, packet->index);
}

static void write_operation(struct output *out, const struct spe_packet *packet)
{
    if (packet->index == SPE_OTHER_OPERATION) {
        write_other_operation(out, packet->payload);
    } else if (packet->index == SPE_LOAD_OR_STORE) {
        write_load_or_store(out, packet->payload);
    } else if (packet->index == SPE_BRANCH) {
        write_branch(out, packet->payload);
    } else {
        write_unknown(out, "OP-TYPE", packet);
    }
}

static void write_address(struct output *out, const struct spe_packet *packet)
{
    uint64_t payload = packet->payload;
    static const char *const code_names[] = {
        [SPE_INSTRUCTION_ADDRESS] = "PC", [SPE_TARGET_ADDRESS] = "TGT", [SPE_PREVIOUS_TARGET_ADDRESS] = "PBT"};
    if (packet->index < ARRAY_SIZE(code_names) && code_names[packet->index])
        output_printf(out, "%s 0x%" PRIx64 " el%u ns=%d", code_names[packet->index], spe_address(payload),
                      spe_exception_level(payload), spe_is_non_secure(payload));
    else if (packet->index == SPE_VIRTUAL_ADDRESS)
        output_printf(out, "VA 0x%" PRIx64, payload);
    else if (packet->index == SPE_PHYSICAL_ADDRESS)
        output_printf(out, "PA 0x%" PRIx64 " ns=%d ch=%" PRIu64 " pat=%" PRIx64, spe_address(payload),
                      spe_is_non_secure(payload), payload >> 62 & 1, payload >> 56 & 15);
    else
        write_unknown(out, "ADDR", packet);
}

static void write_meaning(struct output *out, const struct spe_packet *packet)
{
    static const char *const latencies[] = {"TOT", "ISSUE", "XLAT"};
    switch (packet->type) {
    case SPE_BAD:
        output_text(out, "Bad packet!");
        break;
    case SPE_PADDING:
    case SPE_END:
        output_text(out, packet->type == SPE_END ? "END" : "PAD");
        break;
    case SPE_TIMESTAMP:
    case SPE_DATA_SOURCE:
        output_printf(out, "%s %" PRId64, packet->type == SPE_TIMESTAMP ? "TS" : "DATA-SOURCE",
                      (int64_t)packet->payload);
        break;
    case SPE_ADDRESS:
        write_address(out, packet);
        break;
    case SPE_COUNTER:
        output_printf(out, "LAT %" PRIu64 " %s", packet->payload,
                      packet->index < ARRAY_SIZE(latencies) ? latencies[packet->index] : "");
        break;
    case SPE_CONTEXT:
        output_printf(out, "CONTEXT 0x%" PRIx64 " el%d", packet->payload, packet->index + 1);
        break;
    case SPE_OPERATION:
        write_operation(out, packet);
        break;
    case SPE_EVENTS:
        write_events(out, packet->payload);
        break;
    }
}

void spe_info_dump(struct output *out, struct cursor *in)
{
    labelled_words_write(out, in, &(struct labelled_word){"  PMU Type           "}, 1);
}

void spe_dump(struct output *out, const uint8_t *bytes, size_t size)
{
    output_printf(out, ". ... ARM SPE data: size %#zx bytes\n", size);
    for (struct cursor in = cursor_over(bytes, size); cursor_left(&in);) {
        size_t start = cursor_offset(&in);
        struct spe_packet packet = spe_read_packet(&in);
        output_printf(out, ".  %08zx: ", start);
        for (size_t i = start; i < cursor_offset(&in); i++)
            output_printf(out, " %02x", bytes[i]);
        output_repeat(out, ' ', 3 * (BYTE_COLUMNS - (long)(cursor_offset(&in) - start)) + 1);
        write_meaning(out, &packet);
        output_char(out, '\n');
    }
}
