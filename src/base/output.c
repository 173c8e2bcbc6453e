#include "base/output.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"

enum {
    BUFFER_SIZE = 64 * 1024,
    LONGEST_NUMBER = 24
};

struct output output_to(int fd, const char *name)
{
    return (struct output){.fd = fd, .name = name, .terminal = isatty(fd)};
}

static void write_out(struct output *out, const void *bytes, size_t size)
{
    if (!out->failure)
        out->failure = file_write_all(out->fd, bytes, size);
}

static void drain(struct output *out)
{
    if (out->terminal)
        utf8_disarm_for_terminal(out->data, out->size);
    write_out(out, out->data, out->size);
    out->size = 0;
}

struct error *output_flush(struct output *out)
{
    if (out->name)
        drain(out);
    return out->failure ? error_system(out->failure, "cannot write to %s", out->name) : NULL;
}

void output_free(struct output *out)
{
    free(out->data);
    out->data = NULL;
    out->size = out->capacity = 0;
}

/* Half a character would be taken for a control. */
static void drain_whole_characters(struct output *out)
{
    size_t kept = out->terminal ? utf8_unfinished_size(out->data, out->size) : 0;
    size_t drained = out->size -= kept;
    drain(out);
    if (kept)
        memmove(out->data, out->data + drained, kept);
    out->size = kept;
}

void output_make_room(struct output *out, size_t size)
{
    if (out->name)
        drain_whole_characters(out);
    if (size < out->capacity - out->size)
        return;
    out->capacity = max_u64(max_u64(out->size + size + 1, out->capacity * 2), out->name ? BUFFER_SIZE : 128);
    out->data = xreallocarray(out->data, out->capacity, 1);
}

void output_large(struct output *out, const void *bytes, size_t size)
{
    if (out->name && !out->terminal && size >= BUFFER_SIZE / 2) {
        drain(out);
        write_out(out, bytes, size);
    } else if (size) {
        memcpy(output_reserve(out, size), bytes, size);
        out->size += size;
    }
}

void output_repeat(struct output *out, char character, long count)
{
    if (count <= 0)
        return;
    memset(output_reserve(out, (size_t)count), character, (size_t)count);
    out->size += (size_t)count;
}

static void pad(struct output *out, const char *bytes, size_t size, int width)
{
    output_repeat(out, ' ', width - (long)size);
    output_bytes(out, bytes, size);
    output_repeat(out, ' ', -(long)width - (long)size);
}

void output_padded(struct output *out, const char *text, int width)
{
    pad(out, text, strlen(text), width);
}

/* Writes the digits so that they end at `end`, and returns the first. */
static char *decimal_before(char *end, uint64_t value)
{
    do
        *--end = (char)('0' + value % 10);
    while (value /= 10);
    return end;
}

void output_unsigned(struct output *out, uint64_t value, int width)
{
    char digits[LONGEST_NUMBER], *end = digits + sizeof digits;
    char *first = decimal_before(end, value);
    pad(out, first, (size_t)(end - first), width);
}

void output_signed(struct output *out, int64_t value, int width)
{
    char digits[LONGEST_NUMBER], *end = digits + sizeof digits;
    char *first = decimal_before(end, value < 0 ? -(uint64_t)value : (uint64_t)value);
    if (value < 0)
        *--first = '-';
    pad(out, first, (size_t)(end - first), width);
}

void output_zero_padded(struct output *out, uint64_t value, int width)
{
    char digits[LONGEST_NUMBER], *end = digits + sizeof digits;
    char *first = decimal_before(end, value);
    output_repeat(out, '0', width - (end - first));
    output_bytes(out, first, (size_t)(end - first));
}

void output_hex(struct output *out, uint64_t value, int width)
{
    char digits[LONGEST_NUMBER], *end = digits + sizeof digits, *first = end;
    do
        *--first = "0123456789abcdef"[value & 15];
    while (value >>= 4);
    pad(out, first, (size_t)(end - first), width);
}

void output_printf(struct output *out, const char *format, ...)
{
    for (size_t needed = 64;;) {
        char *room = output_reserve(out, needed);
        size_t available = out->capacity - out->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(room, available, format, arguments);
        va_end(arguments);
        if (length < 0)
            return;
        needed = (size_t)length;
        if (needed < available) {
            out->size += needed;
            return;
        }
    }
}

void output_terminal_code(struct output *out, const char *sequence)
{
    if (!out->terminal)
        return;
    drain(out);
    write_out(out, sequence, strlen(sequence));
}

const char *output_string(struct output *out)
{
    *output_reserve(out, 1) = 0;
    return out->data;
}
