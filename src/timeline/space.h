/* The mappings of one process at one moment. A space never changes: mapping something gives a new space that
 * shares most of the old one. So equal pointers mean equal mappings, and a fork costs nothing. NULL is empty. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "timeline/module.h"

struct mapping {
    uint64_t start, end;
    uint64_t file_offset; /* of start; equal to it where addresses stand for themselves, as in the kernel */
    struct module *module;
    bool is_executable;
    uint32_t number; /* greater for a later mapping */
};

struct space;

/* The mapping that holds the address, or NULL. */
const struct mapping *space_find(const struct space *space, uint64_t address);

/* The latest mapping of that offset of the module, an executable one before any other, or NULL.
 * It walks the whole space. */
const struct mapping *space_find_offset(const struct space *space, const struct module *module, uint64_t offset);

/* The space with that mapping in place of whatever it overlaps. */
const struct space *space_map(struct arena *arena, const struct space *space, const struct mapping *mapping);

/* A hash of the executable mappings: their addresses, modules and offsets. It takes no time. */
uint64_t space_code_digest(const struct space *space);

/* Whether it has any other mapping. */
bool space_has_data(const struct space *space);

/* The lowest of its widest executable mappings, or NULL. It takes no time. */
const struct mapping *space_widest_code(const struct space *space);

/* The space with nothing in [start, end). */
const struct space *space_unmap(struct arena *arena, const struct space *space, uint64_t start, uint64_t end);

/* The same space in another arena. `copies` goes from old addresses to new, so that what was shared stays so. */
const struct space *space_copy(struct arena *arena, const struct space *space, struct map *copies);

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->file_offset;
}
