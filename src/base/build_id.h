/* The identity that a linker gives a binary. */
#pragma once

#include <string.h>

#include "base/macros.h"

enum {
    BUILD_ID_MAX = 20,
    BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX + 1
};

struct build_id {
    uint8_t size;                /* 0 when unknown */
    uint8_t bytes[BUILD_ID_MAX]; /* zero past the size */
};

/* A longer id is cut to what a recording can hold. */
static inline struct build_id build_id_from(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)min_u64(size, BUILD_ID_MAX)};
    memcpy(id.bytes, bytes, id.size);
    return id;
}

/* Sizes are not compared, since old recordings pad every id to twenty bytes. */
static inline bool build_id_equals(const struct build_id *a, const struct build_id *b)
{
    return memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

static inline const char *build_id_format(const struct build_id *id, char text[static BUILD_ID_TEXT_SIZE])
{
    char *next = text;
    for (size_t i = 0; i < id->size; i++) {
        *next++ = "0123456789abcdef"[id->bytes[i] >> 4];
        *next++ = "0123456789abcdef"[id->bytes[i] & 15];
    }
    *next = 0;
    return text;
}
