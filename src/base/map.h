/* A hash map from a 64-bit key to a number or a pointer. A zeroed one is empty.
 * Any number of threads may look up while none changes it. */
#pragma once

#include "base/hash.h"

union map_value {
    uint64_t number;
    void *pointer;
};

/* An entry whose value is zero or NULL is absent. */
struct map_entry {
    uint64_t key;
    union map_value value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* Zero or NULL for a key that is absent. */
static inline union map_value map_get(const struct map *map, uint64_t key)
{
    if (!map->count)
        return (union map_value){0};
    size_t mask = map->capacity - 1;
    size_t slot = hash_u64(key) & mask;
    while (map->entries[slot].value.number && map->entries[slot].key != key)
        slot = (slot + 1) & mask;
    return map->entries[slot].value;
}

/* Adds or replaces. Storing zero or NULL removes the key. */
void map_set_number(struct map *map, uint64_t key, uint64_t number);
void map_set_pointer(struct map *map, uint64_t key, const void *pointer);

/* Leaves the map empty and usable. */
void map_free(struct map *map);

/* `entry` points at each entry in turn, in no stated order. The map must not change meanwhile. */
#define map_foreach(entry, map)                                                                                        \
    for (struct map_entry *entry = map_next(map, NULL); entry; (entry) = map_next(map, entry)) /* NOLINT */
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);
