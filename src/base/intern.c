#include "base/intern.h"

#include "base/hash.h"

struct intern_slot {
    uint32_t hash;
    uint32_t number_plus_one; /* 0 in an empty slot */
};

static void grow(struct intern_table *table)
{
    size_t capacity = table->capacity ? table->capacity * 2 : 64;
    struct intern_slot *slots = xcalloc(capacity, sizeof *slots);
    for (size_t i = 0; i < table->capacity; i++) {
        if (!table->slots[i].number_plus_one)
            continue;
        size_t slot = table->slots[i].hash & (capacity - 1);
        while (slots[slot].number_plus_one)
            slot = (slot + 1) & (capacity - 1);
        slots[slot] = table->slots[i];
    }
    free(table->slots);
    table->slots = slots;
    table->capacity = capacity;
}

/* The slot that holds the bytes, or the empty one where they belong. */
static struct intern_slot *find_slot(const struct intern_table *table, uint32_t hash, const void *bytes, size_t size)
{
    size_t mask = table->capacity - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct intern_slot *slot = &table->slots[i];
        if (!slot->number_plus_one)
            return slot;
        if (slot->hash != hash)
            continue;
        const struct interned *value = &table->values.items[slot->number_plus_one - 1];
        if (value->size == size && (!size || memcmp(value->bytes, bytes, size) == 0))
            return slot;
    }
}

uint32_t intern(struct intern_table *table, const void *bytes, size_t size)
{
    if (UNLIKELY((table->values.count + 1) * 2 > table->capacity))
        grow(table);
    uint32_t hash = (uint32_t)hash_bytes(bytes, size);
    struct intern_slot *slot = find_slot(table, hash, bytes, size);
    if (!slot->number_plus_one) {
        vec_push(&table->values, (struct interned){arena_copy(&table->arena, bytes, size), (uint32_t)size});
        *slot = (struct intern_slot){hash, (uint32_t)table->values.count};
    }
    return slot->number_plus_one - 1;
}

uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size)
{
    if (!table->capacity)
        return INTERN_ABSENT;
    return find_slot(table, (uint32_t)hash_bytes(bytes, size), bytes, size)->number_plus_one - 1;
}

const char *intern_string(struct intern_table *table, const char *text)
{
    uint32_t number = intern(table, text, strlen(text));
    return table->values.items[number].bytes;
}

void intern_free(struct intern_table *table)
{
    vec_free(&table->values);
    free(table->slots);
    arena_free(&table->arena);
    *table = (struct intern_table){0};
}
