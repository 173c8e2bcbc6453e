/* Memory for many small objects that die together. A zeroed arena is empty. Not thread-safe. */
#pragma once

#include "base/alloc.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t allocated;
};

/* Zeroed, and aligned to eight bytes. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

/* The copy is followed by a zero byte. */
NEVER_NULL void *arena_copy(struct arena *arena, const void *bytes, size_t size);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *text);
NEVER_NULL char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Takes over all that the other arena has given out, and leaves that empty. */
void arena_absorb(struct arena *arena, struct arena *other);

/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);
