#include "profile/repeats.h"

enum {
    PREFETCH_DISTANCE = 2048,
    MOST_BYTES = 12 << 20, /* of one worker's sums */
    CPUMODE_BITS = 3
};

/* The identity of a sum. */
struct repeat {
    uint64_t setting; /* the kind of its thread, then its event and its cpumode */
    uint64_t ip;
    uint64_t chain[];
};

bool repeats_are_possible(const struct resolver *resolver)
{
    return !resolver->has_python && !resolver->has_jit_dumps && !resolver->index->is_live;
}

/* False unless sample_decode would accept the sample, and find nothing that varies in size but a whole call chain. */
static inline bool find_chain(const struct sample_layout *layout, const struct record *record, const packed_u64 **chain,
                              size_t *size)
{
    *size = 0;
    if (!layout->later_fields)
        return record->size >= layout->fixed_size;
    if (layout->later_fields != PERF_SAMPLE_CALLCHAIN || record->size < layout->fixed_size + sizeof(uint64_t))
        return false;
    *chain = (const packed_u64 *)(record->bytes + layout->fixed_size) + 1;
    *size = (*chain)[-1];
    return *size < (record->size - layout->fixed_size) / sizeof(uint64_t) &&
           (*size < 2 || (*chain)[*size - 2] != CONTEXT_USER_DEFERRED);
}

static inline uint64_t word_at(const struct record *record, size_t offset, uint64_t if_absent)
{
    return offset ? *(const packed_u64 *)(record->bytes + offset) : if_absent;
}

static inline bool add(struct resolver *resolver, const struct chunk *chunk, const struct record *record,
                       uint64_t position, bool with_stacks)
{
    const struct event *event = record_event(resolver->index->recording, record);
    uint8_t cpumode = record_cpumode(record);
    const packed_u64 *chain = NULL;
    size_t size;
    if (!event || !event->layout.tid || !find_chain(&event->layout, record, &chain, &size) ||
        (cpumode != PERF_RECORD_MISC_USER && cpumode != PERF_RECORD_MISC_KERNEL))
        return false;
    size = with_stacks ? size : 0;
    int32_t ids[2];
    memcpy(ids, record->bytes + event->layout.tid, sizeof ids);
    uint64_t time = word_at(record, event->time_offset, 0);
    struct instant instant = {index_order_time(resolver->index, chunk, time), position};
    uint64_t kind = resolver_find_thread(resolver, instant, ids[0], ids[1])->kind;

    struct sum *sum = sum_table_prepare(&resolver->repeats, sizeof(struct repeat) + size * sizeof *chain);
    sum->weight = word_at(record, event->layout.period, event->attr.sample_period);
    sum->samples = 1;
    sum->first = (struct instant){time, position};
    struct repeat *repeat = (struct repeat *)sum->identity;
    uint64_t hash = sum_hash(0, repeat->setting = kind << 32 | event->index << CPUMODE_BITS | cpumode);
    hash = sum_hash(hash, repeat->ip = word_at(record, event->layout.ip, 0));
    for (size_t i = 0; i < size; i++)
        hash = sum_hash(hash, repeat->chain[i] = chain[i]);
    sum_table_add_hashed(&resolver->repeats, sum, hash);
    return true;
}

void repeats_walk(struct resolver *resolver, const struct chunk *chunk, const struct visitor *visitor)
{
    const struct block block = chunk->block;
    bool with_stacks = visitor->selection->with_stacks;
    struct record record;
    for (size_t offset = 0; offset < block.size; offset += record.size) {
        record = record_at(block.bytes + offset);
        prefetch(record.bytes + PREFETCH_DISTANCE);
        prefetch(record.bytes + PREFETCH_DISTANCE + CACHE_LINE);
        if (record.type == PERF_RECORD_SAMPLE &&
            UNLIKELY(!add(resolver, chunk, &record, block.position + offset, with_stacks)))
            resolver_visit(resolver, chunk, record.bytes, offset, visitor);
    }
    if (resolver->repeats.size > MOST_BYTES)
        repeats_flush(resolver, visitor);
}

static void visit_sum(struct resolver *resolver, const struct sum *sum, const struct visitor *visitor)
{
    const struct repeat *repeat = (const struct repeat *)sum->identity;
    struct sample *sample = &resolver->sample;
    sample->record = (struct record){0};
    sample->position = sum->first.position;
    sample->count = sum->samples;
    sample->event = resolver->index->recording->events.items[(uint32_t)repeat->setting >> CPUMODE_BITS];
    sample->fields.ip = repeat->ip;
    sample->fields.time = sum->first.time;
    sample->fields.period = sum->weight;
    sample->fields.cpumode = repeat->setting & PERF_RECORD_MISC_CPUMODE_MASK;
    sample->fields.callchain = repeat->chain;
    sample->fields.callchain_size = (sum->size - sizeof *repeat) / sizeof *repeat->chain;
    resolver_visit_sum(resolver, &resolver->thread_kinds.items[repeat->setting >> 32], visitor);
}

void repeats_flush(struct resolver *resolver, const struct visitor *visitor)
{
    sum_table_settle(&resolver->repeats);
    resolver->sample.fields = (struct sample_fields){.pid = -1, .tid = -1, .cpu = -1};
    sum_table_foreach (sum, &resolver->repeats)
        visit_sum(resolver, sum, visitor);
    resolver->thread = NULL;
    sum_table_free(&resolver->repeats);
}
