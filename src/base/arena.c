#include "base/arena.h"

#include <string.h>

enum {
    SMALLEST_BLOCK = 1024,
    LARGEST_BLOCK = 1 << 20
};

struct arena_block {
    struct arena_block *next;
    char bytes[];
};

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = xcalloc(1, sizeof *block + size);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->allocated += size;
    return block->bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = size ? align_up(size, 8) : 8;
    if (UNLIKELY(size > arena->left)) {
        size_t block_size = min_u64(max_u64(arena->allocated, SMALLEST_BLOCK), LARGEST_BLOCK);
        if (size > block_size / 4)
            return add_block(arena, size);
        arena->next = add_block(arena, block_size);
        arena->left = block_size;
    }
    char *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return arena_strdup(arena, text);
}

void arena_absorb(struct arena *arena, struct arena *other)
{
    struct arena_block **end = &other->blocks;
    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    arena->blocks = other->blocks;
    arena->allocated += other->allocated;
    *other = (struct arena){0};
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
