/* Every untrusted byte is read through a cursor. A read past the end yields zero and marks the cursor as failed,
 * so a parser reads all its fields and then asks once, with cursor_error. */
#pragma once

#include <string.h>

#include "base/error.h"

struct cursor {
    const uint8_t *start, *at, *end;
    uint64_t origin;          /* the offset of `start` in its file, for messages */
    const uint8_t *failed_at; /* meaningful once failed */
    bool failed;
    bool swapped; /* numbers are in the other byte order */
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (struct cursor){.start = start, .at = start, .end = start + size};
}

static inline size_t cursor_left(const struct cursor *in)
{
    return (size_t)(in->end - in->at);
}

/* From the cursor's start. */
static inline size_t cursor_offset(const struct cursor *in)
{
    return (size_t)(in->at - in->start);
}

/* For a parser that finds a value it cannot accept. Every later read fails too. */
static inline void cursor_fail(struct cursor *in)
{
    if (!in->failed)
        in->failed_at = in->at;
    in->failed = true;
    in->at = in->end;
}

/* The next bytes in place, or NULL. Also the way to skip. */
static inline const void *cursor_bytes(struct cursor *in, uint64_t size)
{
    if (UNLIKELY(size > cursor_left(in))) {
        cursor_fail(in);
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

/* The same for a count that comes from the input, and so may overflow. */
static inline const void *cursor_array(struct cursor *in, uint64_t count, size_t item_size)
{
    uint64_t size;
    return cursor_bytes(in, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline uint8_t cursor_u8(struct cursor *in)
{
    const uint8_t *byte = cursor_bytes(in, 1);
    return byte ? *byte : 0;
}

#define DEFINE_CURSOR_NUMBER(bits)                                                                                     \
    static inline uint##bits##_t cursor_u##bits(struct cursor *in)                                                     \
    {                                                                                                                  \
        uint##bits##_t value;                                                                                          \
        if (UNLIKELY(cursor_left(in) < sizeof value)) {                                                                \
            cursor_fail(in);                                                                                           \
            return 0;                                                                                                  \
        }                                                                                                              \
        memcpy(&value, in->at, sizeof value);                                                                          \
        in->at += sizeof value;                                                                                        \
        return UNLIKELY(in->swapped) ? __builtin_bswap##bits(value) : value;                                           \
    }
DEFINE_CURSOR_NUMBER(16)
DEFINE_CURSOR_NUMBER(32)
DEFINE_CURSOR_NUMBER(64)

uint64_t cursor_uleb128(struct cursor *in);
int64_t cursor_sleb128(struct cursor *in);

/* A string with its zero byte, in place. "" on failure. */
const char *cursor_string(struct cursor *in);

/* Moves to an offset from the cursor's start. */
void cursor_seek(struct cursor *in, uint64_t offset);

/* Consumes the next bytes and gives a cursor over them alone. If they are not there, both cursors have failed. */
struct cursor cursor_slice(struct cursor *in, uint64_t size);

/* NULL, or an error that names what was being read and the offset of the first failed read. */
MUST_USE struct error *cursor_error(const struct cursor *in, const char *what);
