/* A treap ordered by start address. A change copies the nodes on its path and shares the rest. */
#include "timeline/space.h"

#include "base/hash.h"

struct ranked_mapping {
    struct mapping mapping;
    uint64_t priority; /* taken from where it first lay in memory, which a recording cannot choose */
};

struct space {
    const struct mapping *mapping; /* the start of a ranked one */
    const struct space *below, *above;

    /* Of this node and all under it. */
    const struct mapping *widest_code;
    uint64_t code_digest : 63;
    uint64_t has_data : 1;
};

struct halves {
    const struct space *below, *above;
};

static uint64_t priority(const struct mapping *mapping)
{
    return ((const struct ranked_mapping *)mapping)->priority;
}

uint64_t space_code_digest(const struct space *space)
{
    return space ? space->code_digest : 0;
}

bool space_has_data(const struct space *space)
{
    return space && space->has_data;
}

const struct mapping *space_widest_code(const struct space *space)
{
    return space ? space->widest_code : NULL;
}

static const struct mapping *wider(const struct mapping *a, const struct mapping *b)
{
    return !a || (b && b->end - b->start > a->end - a->start) ? b : a;
}

static uint64_t digest_of(const struct mapping *mapping)
{
    uint64_t place = hash_pair(hash_u64(mapping->start), mapping->end);
    return hash_pair(hash_pair(place, (uintptr_t)mapping->module), mapping->file_offset);
}

/* The digest is a sum, so that it does not depend on the shape of the tree. */
static const struct space *new_node(struct arena *arena, const struct mapping *mapping, const struct space *below,
                                    const struct space *above)
{
    uint64_t own = mapping->is_executable ? digest_of(mapping) : 0;
    struct space *node = arena_new(arena, struct space);
    const struct mapping *widest =
        wider(wider(space_widest_code(below), mapping->is_executable ? mapping : NULL), space_widest_code(above));
    *node = (struct space){mapping,
                           below,
                           above,
                           widest,
                           own + space_code_digest(below) + space_code_digest(above),
                           !mapping->is_executable || space_has_data(below) || space_has_data(above)};
    return node;
}

/* Mappings that start before the address go below. */
static struct halves split(struct arena *arena, const struct space *node, uint64_t address)
{
    if (!node)
        return (struct halves){0};
    if (node->mapping->start < address) {
        struct halves rest = split(arena, node->above, address);
        return (struct halves){rest.above ? new_node(arena, node->mapping, node->below, rest.below) : node, rest.above};
    }
    struct halves rest = split(arena, node->below, address);
    return (struct halves){rest.below, rest.below ? new_node(arena, node->mapping, rest.above, node->above) : node};
}

static const struct space *join(struct arena *arena, const struct space *below, const struct space *above)
{
    if (!below || !above)
        return below ? below : above;
    if (priority(below->mapping) > priority(above->mapping))
        return new_node(arena, below->mapping, below->below, join(arena, below->above, above));
    return new_node(arena, above->mapping, join(arena, below, above->below), above->above);
}

static const struct space *insert_node(struct arena *arena, const struct space *node, const struct mapping *added)
{
    if (!node || priority(added) > priority(node->mapping)) {
        struct halves halves = split(arena, node, added->start);
        return new_node(arena, added, halves.below, halves.above);
    }
    if (added->start < node->mapping->start)
        return new_node(arena, node->mapping, insert_node(arena, node->below, added), node->above);
    return new_node(arena, node->mapping, node->below, insert_node(arena, node->above, added));
}

/* Adds the part [start, end) of a mapping where the space is empty. */
static const struct space *insert(struct arena *arena, const struct space *space, const struct mapping *whole,
                                  uint64_t start, uint64_t end)
{
    struct ranked_mapping *ranked = arena_new(arena, struct ranked_mapping);
    *ranked = (struct ranked_mapping){*whole, hash_u64((uintptr_t)ranked)};
    struct mapping *part = &ranked->mapping;
    part->start = start;
    part->end = end;
    part->file_offset = mapping_offset(whole, start);
    return insert_node(arena, space, part);
}

static const struct mapping *find_overlap(const struct space *node, uint64_t first, uint64_t last)
{
    while (node) {
        if (last < node->mapping->start)
            node = node->below;
        else if (first >= node->mapping->end)
            node = node->above;
        else
            return node->mapping;
    }
    return NULL;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
    return find_overlap(space, address, address);
}

const struct space *space_unmap(struct arena *arena, const struct space *space, uint64_t start, uint64_t end)
{
    if (start >= end || !find_overlap(space, start, end - 1))
        return space;
    const struct mapping *first = space_find(space, start), *last = space_find(space, end - 1);
    struct halves outer = split(arena, space, first ? first->start : start);
    space = join(arena, outer.below, split(arena, outer.above, end).above);
    if (first && first->start < start)
        space = insert(arena, space, first, first->start, start);
    if (last && last->end > end)
        space = insert(arena, space, last, end, last->end);
    return space;
}

/* Puts a mapping in the place of the one that has its start and its priority. */
static const struct space *replace_node(struct arena *arena, const struct space *node, const struct mapping *added)
{
    if (added->start == node->mapping->start)
        return new_node(arena, added, node->below, node->above);
    if (added->start < node->mapping->start)
        return new_node(arena, node->mapping, replace_node(arena, node->below, added), node->above);
    return new_node(arena, node->mapping, node->below, replace_node(arena, node->above, added));
}

/* A heap is mapped anew whenever it grows. This copies one path, where taking it out and in would copy four. */
static const struct space *remap(struct arena *arena, const struct space *space, const struct mapping *old,
                                 const struct mapping *mapping)
{
    struct ranked_mapping *ranked = arena_new(arena, struct ranked_mapping);
    *ranked = (struct ranked_mapping){*mapping, priority(old)};
    space = replace_node(arena, space_unmap(arena, space, old->end, mapping->end), &ranked->mapping);
    return old->end > mapping->end ? insert(arena, space, old, mapping->end, old->end) : space;
}

const struct space *space_map(struct arena *arena, const struct space *space, const struct mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return space;
    const struct mapping *old = space_find(space, mapping->start);
    if (old && old->start == mapping->start)
        return remap(arena, space, old, mapping);
    space = space_unmap(arena, space, mapping->start, mapping->end);
    return insert(arena, space, mapping, mapping->start, mapping->end);
}

const struct space *space_copy(struct arena *arena, const struct space *space, struct map *copies)
{
    const struct space *copy = map_get(copies, (uintptr_t)space).pointer;
    if (!space || copy)
        return copy;
    const struct mapping *mapping = map_get(copies, (uintptr_t)space->mapping).pointer;
    if (!mapping) {
        mapping = arena_copy(arena, space->mapping, sizeof(struct ranked_mapping));
        map_set_pointer(copies, (uintptr_t)space->mapping, mapping);
    }
    copy = new_node(arena, mapping, space_copy(arena, space->below, copies), space_copy(arena, space->above, copies));
    map_set_pointer(copies, (uintptr_t)space, copy);
    return copy;
}

static uint64_t rank_of(const struct mapping *mapping)
{
    return (uint64_t)mapping->is_executable << 32 | mapping->number;
}

const struct mapping *space_find_offset(const struct space *space, const struct module *module, uint64_t offset)
{
    if (!space)
        return NULL;
    const struct mapping *own = space->mapping, *latest = NULL;
    const struct mapping *candidates[] = {
        own->module == module && offset - own->file_offset < own->end - own->start ? own : NULL,
        space_find_offset(space->below, module, offset),
        space_find_offset(space->above, module, offset),
    };
    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
        if (candidates[i] && (!latest || rank_of(candidates[i]) > rank_of(latest)))
            latest = candidates[i];
    return latest;
}
