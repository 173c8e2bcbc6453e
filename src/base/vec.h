/* A growing array of any type. A zeroed one is empty. The macros take a pointer to it and evaluate it often. */
#pragma once

#include <string.h>

#include "base/alloc.h"

#define VEC(type)                                                                                                      \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                          \
        size_t count, capacity;                                                                                        \
    }

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

/* Makes room for that many items in all. Pointers to items do not survive growth. */
#define vec_reserve(vec, wanted)                                                                                       \
    ((void)(UNLIKELY(!(vec)->items || (wanted) > (vec)->capacity) &&                                                   \
            ((vec)->items = vec_grow((void *)(vec)->items, &(vec)->capacity, wanted, vec_item_size(vec)))))

#define vec_push(vec, ...) (vec_reserve(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

/* Sets the count. New items are zeroed. */
#define vec_resize(vec, wanted)                                                                                        \
    do {                                                                                                               \
        size_t wanted_ = (wanted);                                                                                     \
        vec_reserve(vec, wanted_);                                                                                     \
        if (wanted_ > (vec)->count)                                                                                    \
            memset((void *)((vec)->items + (vec)->count), 0, (wanted_ - (vec)->count) * vec_item_size(vec));           \
        (vec)->count = wanted_;                                                                                        \
    } while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* `item` points at each item in turn. */
#define vec_foreach(item, vec)                                                                                         \
    for (__auto_type item = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++) /* NOLINT */

#define vec_sort(vec, compare)                                                                                         \
    ((vec)->count > 1 ? qsort((void *)(vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

#define vec_free(vec) (free((void *)(vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* `AUTO_VEC VEC(int) numbers = {0};` frees the items at the end of the scope. */
#define AUTO_VEC AUTO_FREE

static inline NEVER_NULL void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = max_u64(max_u64(wanted, *capacity * 2), 4);
    return xreallocarray(items, *capacity, item_size);
}
