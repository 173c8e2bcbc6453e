/* Narrows the search of a long list that is sorted by address to a few neighbouring items. Between two lookups a
 * recording's bytes push the list out of the processor's cache, so each step of a whole search would miss it. */
#pragma once

#include "base/vec.h"

/* A zeroed one is that of an empty list. */
struct address_guide {
    uint64_t base;
    unsigned shift;
    size_t item_count;
    VEC(uint32_t) firsts; /* for each stretch of addresses, the number of items before it */
};

/* Then add the address of each item in turn. If they do not ascend, the ranges are useless but within the list. */
void address_guide_start(struct address_guide *guide, size_t count, uint64_t lowest, uint64_t highest);

static inline void address_guide_add(struct address_guide *guide, uint64_t address)
{
    uint64_t stretch = min_u64((address - guide->base) >> guide->shift, guide->firsts.capacity - 1);
    while (guide->firsts.count <= stretch)
        guide->firsts.items[guide->firsts.count++] = (uint32_t)guide->item_count;
    guide->item_count++;
}

/* The items before `low` lie below the address, and those from `high` on lie above it. */
struct item_range {
    size_t low, high;
};

struct item_range address_guide_range(const struct address_guide *guide, uint64_t address);

void address_guide_free(struct address_guide *guide);
