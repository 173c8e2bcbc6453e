#include "binary/address_guide.h"

enum {
    ITEMS_PER_STRETCH = 4
};

void address_guide_start(struct address_guide *guide, size_t count, uint64_t lowest, uint64_t highest)
{
    *guide = (struct address_guide){.base = lowest};
    while ((highest - lowest) >> guide->shift > 1 + count / ITEMS_PER_STRETCH)
        guide->shift++;
    vec_reserve(&guide->firsts, 1 + ((highest - lowest) >> guide->shift));
}

struct item_range address_guide_range(const struct address_guide *guide, uint64_t address)
{
    if (!guide->item_count || address < guide->base)
        return (struct item_range){0};
    size_t last = guide->firsts.count - 1, stretch = min_u64((address - guide->base) >> guide->shift, last);
    return (struct item_range){guide->firsts.items[stretch],
                               stretch < last ? guide->firsts.items[stretch + 1] : guide->item_count};
}

void address_guide_free(struct address_guide *guide)
{
    vec_free(&guide->firsts);
}
