#include "base/map.h"

#include "base/alloc.h"

static size_t find_slot(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t slot = hash_u64(key) & mask;
    while (map->entries[slot].value.number && map->entries[slot].key != key)
        slot = (slot + 1) & mask;
    return slot;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value.number)
            map->entries[find_slot(map, old.entries[i].key)] = old.entries[i];
    free(old.entries);
}

/* Pulls later entries of the probe sequence back into the hole, so that look-ups need no tombstones. */
static void remove_slot(struct map *map, size_t hole)
{
    size_t mask = map->capacity - 1;
    for (size_t slot = (hole + 1) & mask; map->entries[slot].value.number; slot = (slot + 1) & mask) {
        size_t home = hash_u64(map->entries[slot].key) & mask;
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole] = (struct map_entry){0};
    map->count--;
}

void map_set_number(struct map *map, uint64_t key, uint64_t number)
{
    if ((map->count + 1) * 2 > map->capacity)
        grow(map);
    size_t slot = find_slot(map, key);
    bool present = map->entries[slot].value.number != 0;
    if (number) {
        map->entries[slot] = (struct map_entry){key, {.number = number}};
        map->count += !present;
    } else if (present) {
        remove_slot(map, slot);
    }
}

void map_set_pointer(struct map *map, uint64_t key, const void *pointer)
{
    map_set_number(map, key, (uintptr_t)pointer);
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
    for (size_t slot = previous ? (size_t)(previous - map->entries) + 1 : 0; slot < map->capacity; slot++)
        if (map->entries[slot].value.number)
            return &map->entries[slot];
    return NULL;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
