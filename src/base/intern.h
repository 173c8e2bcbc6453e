/* Gives each distinct string of bytes a number, counting from zero, and keeps one copy of it.
 * A zeroed table is empty. Not thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

#define INTERN_ABSENT UINT32_MAX

struct interned {
    const void *bytes; /* aligned to eight, followed by a zero byte, and never moved */
    uint32_t size;
};

struct intern_table {
    VEC(struct interned) values; /* indexed by number */
    struct intern_slot *slots;
    size_t capacity;
    struct arena arena;
};

/* The number is new if it equals values.count as that was before the call. */
uint32_t intern(struct intern_table *table, const void *bytes, size_t size);

/* For a table that serves as a set: adds the bytes, and tells whether it lacked them. */
static inline bool intern_is_new(struct intern_table *table, const void *bytes, size_t size)
{
    size_t count = table->values.count;
    return intern(table, bytes, size) == count;
}

/* The number, or INTERN_ABSENT. */
uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size);

/* The table's copy of the text: equal texts give the same pointer. */
const char *intern_string(struct intern_table *table, const char *text);

/* Leaves the table empty and usable. */
void intern_free(struct intern_table *table);
