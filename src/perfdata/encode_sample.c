#include "perfdata/encode_sample.h"

#include "perfdata/format.h"

/* Offsets in the record of the two parts that go: the chain's entries, and the registers with the stack. */
struct cuts {
    size_t chain_start, chain_end, user_start, user_end;
    size_t registers_size; /* of what takes the place of the second */
};

void attr_drop_user_stack(struct perf_event_attr *attr, uint64_t kept_registers)
{
    attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_STACK_USER | (kept_registers ? 0 : PERF_SAMPLE_REGS_USER));
    attr->sample_regs_user = kept_registers;
    attr->sample_stack_user = 0;
    attr->exclude_callchain_user = 0;
}

static struct cuts find_cuts(const struct record *record, const struct sample_fields *sample, uint64_t kept_registers)
{
    const struct sample_registers *registers = &sample->user_registers;
    size_t register_count = registers->abi ? (size_t)__builtin_popcountll(registers->mask) : 0;
    size_t kept_count = registers->abi ? (size_t)__builtin_popcountll(kept_registers) : 0;
    size_t chain_start = (size_t)((const uint8_t *)sample->callchain - record->bytes);

    /* A copy that is not empty is followed by the number of bytes that were filled. */
    uint64_t copy_size = *(const packed_u64 *)(record->bytes + sample->user_stack_offset);
    return (struct cuts){
        .chain_start = chain_start,
        .chain_end = chain_start + (size_t)sample->callchain_size * WORD_BYTES,
        .user_start = sample->user_stack_offset - (1 + register_count) * WORD_BYTES,
        .user_end = sample->user_stack_offset + WORD_BYTES + (copy_size ? copy_size + WORD_BYTES : 0),
        .registers_size = kept_registers ? (1 + kept_count) * WORD_BYTES : 0,
    };
}

static size_t kept_size(const struct record *record, const struct cuts *cuts)
{
    return record->size - (cuts->chain_end - cuts->chain_start) - (cuts->user_end - cuts->user_start) +
           cuts->registers_size;
}

size_t unwound_sample_capacity(const struct record *record, const struct sample_fields *sample, uint64_t kept_registers)
{
    struct cuts cuts = find_cuts(record, sample, kept_registers);
    return (LARGEST_ALIGNED_RECORD - kept_size(record, &cuts)) / WORD_BYTES;
}

static char *put_registers(char *next, const struct sample_registers *registers, uint64_t kept)
{
    next = mempcpy(next, &registers->abi, WORD_BYTES);
    const packed_u64 *value = registers->values;
    for (uint64_t left = registers->abi ? registers->mask : 0; left; left &= left - 1, value++)
        if (kept >> __builtin_ctzll(left) & 1)
            next = mempcpy(next, (const void *)value, WORD_BYTES);
    return next;
}

void encode_unwound_sample(struct output *out, const struct record *record, const struct sample_fields *sample,
                           uint64_t kept_registers, const uint64_t *chain, size_t chain_size)
{
    struct cuts cuts = find_cuts(record, sample, kept_registers);
    size_t kept = kept_size(record, &cuts);
    uint64_t entries = min_u64(chain_size, (LARGEST_ALIGNED_RECORD - kept) / WORD_BYTES);
    struct perf_event_header header = {record->type, record->misc, (uint16_t)(kept + entries * WORD_BYTES)};

    char *next = output_reserve(out, header.size);
    next = mempcpy(next, &header, sizeof header);
    next = mempcpy(next, record->bytes + sizeof header, cuts.chain_start - WORD_BYTES - sizeof header);
    next = mempcpy(next, &entries, WORD_BYTES);
    if (entries)
        next = mempcpy(next, chain, entries * WORD_BYTES);
    next = mempcpy(next, record->bytes + cuts.chain_end, cuts.user_start - cuts.chain_end);
    if (kept_registers)
        next = put_registers(next, &sample->user_registers, kept_registers);
    memcpy(next, record->bytes + cuts.user_end, record->size - cuts.user_end);
    out->size += header.size;
}
