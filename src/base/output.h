/* A buffer for text or bytes, with formatting that is fast enough for a call per sample.
 * A zeroed one grows in memory. One made by output_to writes to a descriptor whenever it is full.
 * After a failed write it discards everything, and output_flush reports the failure. */
#pragma once

#include <string.h>

#include "base/error.h"

struct output {
    char *data;
    size_t size, capacity;
    const char *name; /* of the destination, for messages; NULL in memory */
    int fd;
    int failure;   /* the errno of the first failed write */
    bool terminal; /* control characters other than newline and tab are replaced as they leave */
};

/* The descriptor and the name stay the caller's. */
struct output output_to(int fd, const char *name);

/* Writes what is buffered. The error's number is EPIPE when the reader has gone. */
MUST_USE struct error *output_flush(struct output *out);

/* Does not flush. Fit for CLEANUP(output_free). */
void output_free(struct output *out);

void output_make_room(struct output *out, size_t size);
void output_large(struct output *out, const void *bytes, size_t size);

/* Room for that many bytes. The caller adds what it used to `size`. */
static inline char *output_reserve(struct output *out, size_t size)
{
    if (UNLIKELY(size >= out->capacity - out->size))
        output_make_room(out, size);
    return out->data + out->size;
}

static inline void output_bytes(struct output *out, const void *bytes, size_t size)
{
    if (UNLIKELY(size >= out->capacity - out->size)) {
        output_large(out, bytes, size);
    } else if (size) {
        memcpy(out->data + out->size, bytes, size);
        out->size += size;
    }
}

static inline void output_text(struct output *out, const char *text)
{
    output_bytes(out, text, strlen(text));
}

static inline void output_char(struct output *out, char character)
{
    *output_reserve(out, 1) = character;
    out->size++;
}

/* Nothing for a count that is zero or negative. */
void output_repeat(struct output *out, char character, long count);

/* These pad with blanks to a width as printf does: on the left, or on the right if the width is negative. */
void output_padded(struct output *out, const char *text, int width);
void output_unsigned(struct output *out, uint64_t value, int width);
void output_signed(struct output *out, int64_t value, int width);
void output_hex(struct output *out, uint64_t value, int width);

/* As "%0*llu". */
void output_zero_padded(struct output *out, uint64_t value, int width);

void output_printf(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sends one of sear's own control sequences, such as a colour, to a terminal. Nothing anywhere else. */
void output_terminal_code(struct output *out, const char *sequence);

/* What an output in memory holds, ended by a zero byte. Valid until its next change. */
const char *output_string(struct output *out);
