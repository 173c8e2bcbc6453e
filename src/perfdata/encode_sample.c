#include "perfdata/encode_sample.h"

enum {
    WORD = sizeof(uint64_t),
    LARGEST_RECORD = UINT16_MAX / WORD * WORD,
};

/* Offsets in the record of the two parts that go: the chain's entries, and the registers with the stack. */
struct cuts {
    size_t chain_start, chain_end, user_start, user_end;
};

void attr_drop_user_stack(struct perf_event_attr *attr)
{
    attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attr->sample_regs_user = 0;
    attr->sample_stack_user = 0;
    attr->exclude_callchain_user = 0;
}

static struct cuts find_cuts(const struct record *record, const struct sample_fields *sample)
{
    const struct sample_registers *registers = &sample->user_registers;
    size_t register_count = registers->abi ? (size_t)__builtin_popcountll(registers->mask) : 0;
    size_t chain_start = (size_t)((const uint8_t *)sample->callchain - record->bytes);

    /* A copy that is not empty is followed by the number of bytes that were filled. */
    uint64_t copy_size = *(const packed_u64 *)(record->bytes + sample->user_stack_offset);
    return (struct cuts){
        .chain_start = chain_start,
        .chain_end = chain_start + (size_t)sample->callchain_size * WORD,
        .user_start = sample->user_stack_offset - (1 + register_count) * WORD,
        .user_end = sample->user_stack_offset + WORD + (copy_size ? copy_size + WORD : 0),
    };
}

static size_t kept_size(const struct record *record, const struct cuts *cuts)
{
    return record->size - (cuts->chain_end - cuts->chain_start) - (cuts->user_end - cuts->user_start);
}

size_t unwound_sample_capacity(const struct record *record, const struct sample_fields *sample)
{
    struct cuts cuts = find_cuts(record, sample);
    return (LARGEST_RECORD - kept_size(record, &cuts)) / WORD;
}

void encode_unwound_sample(struct output *out, const struct record *record, const struct sample_fields *sample,
                           const uint64_t *chain, size_t chain_size)
{
    struct cuts cuts = find_cuts(record, sample);
    size_t kept = kept_size(record, &cuts);
    uint64_t entries = min_u64(chain_size, (LARGEST_RECORD - kept) / WORD);
    struct perf_event_header header = {record->type, record->misc, (uint16_t)(kept + entries * WORD)};

    char *next = output_reserve(out, header.size);
    next = mempcpy(next, &header, sizeof header);
    next = mempcpy(next, record->bytes + sizeof header, cuts.chain_start - WORD - sizeof header);
    next = mempcpy(next, &entries, WORD);
    if (entries)
        next = mempcpy(next, chain, entries * WORD);
    next = mempcpy(next, record->bytes + cuts.chain_end, cuts.user_start - cuts.chain_end);
    memcpy(next, record->bytes + cuts.user_end, record->size - cuts.user_end);
    out->size += header.size;
}
