/* Finds the equal items of a long list, on all cores. It joins what workers have gathered each on its own. */
#pragma once

#include "base/alloc.h"

/* Items go by their index. The functions run on any thread. */
struct twin_search {
    size_t count; /* below UINT32_MAX */
    uint64_t (*hash)(void *context, size_t item);
    bool (*are_equal)(void *context, size_t first, size_t later);

    /* May be NULL. It hears of the twins of each first item in their order, one at a time. */
    void (*merge)(void *context, size_t first, size_t later);
    void *context;
};

/* For each item, the first that is equal to it, which may be itself. The caller frees the list. */
NEVER_NULL uint32_t *twins_find(unsigned workers, const struct twin_search *search);
