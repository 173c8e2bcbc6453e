#include "base/twins.h"

#include "base/parallel.h"

enum {
    FEWEST_IN_SHARE = 4096,
    LOOK_AHEAD = 8
};

/* The items are shared out by their hashes, so that twins meet in one worker's table. */
struct hunt {
    const struct twin_search *search;
    size_t shares;
    uint32_t *hashes, *firsts;
};

struct slot {
    uint32_t hash, item_plus_one;
};

static void hash_items(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    const struct hunt *hunt = context;
    for (size_t i = first; i < end; i++)
        hunt->hashes[i] = (uint32_t)hunt->search->hash(hunt->search->context, i);
}

/* A table takes the low bits of a hash, so this takes the high ones. */
static size_t list_share(const struct hunt *hunt, size_t share, uint32_t *items)
{
    size_t count = 0;
    for (uint32_t i = 0; i < hunt->search->count; i++) {
        items[count] = i;
        count += (uint64_t)hunt->hashes[i] * hunt->shares >> 32 == share;
    }
    return count;
}

static uint32_t find_first(const struct hunt *hunt, struct slot *slots, size_t mask, uint32_t item)
{
    const struct twin_search *search = hunt->search;
    uint32_t hash = hunt->hashes[item];
    size_t place = hash & mask;
    for (; slots[place].item_plus_one; place = (place + 1) & mask) {
        uint32_t other = slots[place].item_plus_one - 1;
        if (slots[place].hash != hash || !search->are_equal(search->context, other, item))
            continue;
        if (search->merge)
            search->merge(search->context, other, item);
        return other;
    }
    slots[place] = (struct slot){hash, item + 1};
    return item;
}

static void search_share(void *context, UNUSED unsigned worker, size_t share)
{
    const struct hunt *hunt = context;
    AUTO_FREE uint32_t *items = xreallocarray(NULL, hunt->search->count, sizeof *items);
    size_t count = list_share(hunt, share, items), capacity = 2;
    while (capacity < 2 * count)
        capacity *= 2;
    AUTO_FREE struct slot *slots = xcalloc(capacity, sizeof *slots);
    for (size_t i = 0; i < count; i++) {
        prefetch(&slots[hunt->hashes[items[min_u64(i + LOOK_AHEAD, count - 1)]] & (capacity - 1)]);
        uint32_t first = find_first(hunt, slots, capacity - 1, items[i]);
        if (first != items[i])
            hunt->firsts[items[i]] = first;
    }
}

uint32_t *twins_find(unsigned workers, const struct twin_search *search)
{
    AUTO_FREE uint32_t *hashes = xreallocarray(NULL, search->count, sizeof *hashes);
    struct hunt hunt = {search, parallel_parts(workers, search->count, FEWEST_IN_SHARE), hashes,
                        xreallocarray(NULL, search->count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < search->count; i++)
        hunt.firsts[i] = i;
    parallel_ranges(workers, search->count, hash_items, &hunt);
    parallel_for(workers, hunt.shares, search_share, &hunt);
    return hunt.firsts;
}
