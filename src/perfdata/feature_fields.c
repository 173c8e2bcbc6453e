#include "perfdata/feature_fields.h"

#include "perfdata/format.h"

const char *feature_string(struct recording *recording, struct cursor *in)
{
    struct cursor field = cursor_slice(in, cursor_u32(in));
    const char *start = (const char *)field.at;
    return arena_copy(&recording->arena, start, strnlen(start, cursor_left(&field)));
}

void feature_strings(struct recording *recording, struct cursor *in, string_list *list)
{
    REPEAT(cursor_u32(in), in)
    vec_push(list, feature_string(recording, in));
}

const uint64_t *feature_words(struct recording *recording, struct cursor *in, uint64_t count)
{
    struct cursor stored = *in;
    if (!cursor_array(in, count, sizeof(uint64_t)) || !count)
        return NULL;
    uint64_t *words = arena_alloc(&recording->arena, count * sizeof *words);
    for (uint64_t i = 0; i < count; i++)
        words[i] = cursor_u64(&stored);
    return words;
}

void feature_require_first_version(struct cursor *in, uint64_t version)
{
    if (version != FEATURE_LAYOUT_VERSION)
        cursor_fail(in);
}
