#include "profile/sum_table.h"

#include "base/pages.h"

#define WORD sizeof(uint64_t)

enum {
    FIRST_SLOT_COUNT = 4096,
    FIRST_CAPACITY = 256 << 10,
    LONGEST_PREFETCH = 4 * CACHE_LINE
};

static struct sum *sum_in(const struct sum_table *table, struct sum_slot slot)
{
    return (struct sum *)(table->sums + (size_t)(slot.place - 1) * WORD);
}

static void grow_slots(struct sum_table *table)
{
    size_t count = table->slot_count ? table->slot_count * 2 : FIRST_SLOT_COUNT;
    struct sum_slot *slots = pages_alloc_table(count * sizeof *slots);
    for (size_t i = 0; i < table->slot_count; i++) {
        if (!table->slots[i].place)
            continue;
        size_t place = table->slots[i].hash & (count - 1);
        while (slots[place].place)
            place = (place + 1) & (count - 1);
        slots[place] = table->slots[i];
    }
    pages_free(table->slots, table->slot_count * sizeof *slots);
    table->slots = slots;
    table->slot_count = count;
}

void sum_table_grow(struct sum_table *table)
{
    size_t capacity = max_u64(table->capacity * 2, FIRST_CAPACITY);
    if (capacity / WORD >= UINT32_MAX)
        out_of_memory();
    table->sums = pages_grow(table->sums, table->capacity, capacity);
    table->capacity = capacity;
    if (!table->slots)
        grow_slots(table);
}

bool sums_have_same_identity(const struct sum *a, const struct sum *b)
{
    if (a->size != b->size)
        return false;
    uint64_t difference = 0;
    for (size_t i = 0; i * WORD < a->size; i++)
        difference |= a->identity[i] ^ b->identity[i];
    return !difference;
}

void sum_merge(struct sum *sum, const struct sum *added)
{
    sum->weight += added->weight;
    sum->samples += added->samples;
    if (UNLIKELY(instant_before(added->first, sum->first))) {
        sum->first = added->first;
        sum->first_call = added->first_call;
    }
}

static void settle_one(struct sum_table *table, const struct sum *added, uint32_t hash)
{
    size_t mask = table->slot_count - 1, place = hash & mask;
    for (; table->slots[place].place; place = (place + 1) & mask) {
        struct sum *sum = sum_in(table, table->slots[place]);
        if (table->slots[place].hash != hash || !sums_have_same_identity(sum, added))
            continue;
        sum_merge(sum, added);
        return;
    }
    size_t size = sum_size(added->size);
    table->slots[place] = (struct sum_slot){hash, (uint32_t)(table->size / WORD + 1)};
    memmove(table->sums + table->size, added, size);
    table->size += size;
    table->count++;
}

void sum_table_settle(struct sum_table *table)
{
    if (!table->queued)
        return;
    if ((table->count + table->queued) * 2 >= table->slot_count)
        grow_slots(table);
    size_t mask = table->slot_count - 1;
    size_t usual_size = (table->queue_end - table->size) / table->queued;
    size_t reach = min_u64(usual_size + CACHE_LINE - WORD, LONGEST_PREFETCH);
    for (uint32_t i = 0; i < table->queued; i++) {
        size_t place = table->queued_hashes[i] & mask;
        place = (place + (table->slots[place].hash != table->queued_hashes[i])) & mask;
        const uint8_t *likely_sum = table->sums + (table->slots[place].place - !!table->slots[place].place) * WORD;
        for (size_t done = 0; done < reach; done += CACHE_LINE)
            prefetch(likely_sum + done);
    }
    size_t offset = table->size;
    for (uint32_t i = 0; i < table->queued; i++) {
        const struct sum *added = (const struct sum *)(table->sums + offset);
        offset += sum_size(added->size);
        settle_one(table, added, table->queued_hashes[i]);
    }
    table->queue_end = table->size;
    table->queued = 0;
}

/* Word by word, as the identity was just written: a wider load would have to wait for those stores. */
uint64_t sum_hash_identity(const struct sum *sum)
{
    uint64_t hash = 0;
    for (size_t i = 0; i * WORD < sum->size; i++)
        hash = sum_hash(hash, sum->identity[i]);
    return hash;
}

void sum_table_add(struct sum_table *table, const struct sum *prepared)
{
    sum_table_add_hashed(table, prepared, sum_hash_identity(prepared));
}

void sum_table_close(struct sum_table *table)
{
    sum_table_settle(table);
    pages_free(TAKE(table->slots), table->slot_count * sizeof *table->slots);
}

void sum_table_free(struct sum_table *table)
{
    pages_free(table->sums, table->capacity);
    pages_free(table->slots, table->slot_count * sizeof *table->slots);
    *table = (struct sum_table){0};
}
