#include "base/intern_join.h"

#include "base/hash.h"
#include "base/twins.h"

static uint64_t hash_value(void *context, size_t index)
{
    const struct interned *values = context;
    return hash_bytes(values[index].bytes, values[index].size);
}

static bool are_equal(void *context, size_t first, size_t later)
{
    const struct interned *values = context, *a = &values[first], *b = &values[later];
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

uint32_t *intern_join(unsigned workers, struct intern_table *const *tables, size_t count)
{
    struct intern_table *joined = tables[0];
    for (size_t i = 1; i < count; i++) {
        vec_foreach (value, &tables[i]->values)
            vec_push(&joined->values, *value);
        arena_absorb(&joined->arena, &tables[i]->arena);
        intern_free(tables[i]);
    }
    free(TAKE(joined->slots));
    joined->capacity = 0;

    struct interned *values = joined->values.items;
    uint32_t *numbers =
        twins_find(workers, &(struct twin_search){joined->values.count, hash_value, are_equal, .context = values});
    uint32_t kept = 0;
    for (size_t i = 0; i < joined->values.count; i++) {
        if (numbers[i] == i) {
            values[kept] = values[i];
            numbers[i] = kept++;
        } else {
            numbers[i] = numbers[numbers[i]];
        }
    }
    joined->values.count = kept;
    return numbers;
}
