/* The encodings in which DWARF stores a value. */
#pragma once

#include <dwarf.h>

#include "base/cursor.h"

/* What the header of a unit or of a line table says about sizes. */
struct dwarf_format {
    uint16_t version;
    uint8_t offset_size, address_size;
};

/* Still to be interpreted by its form, which is 0 for an absent value.
 * For a string stored in place, the number is its offset from the cursor's start. */
struct dwarf_value {
    uint64_t form, number;
};

enum {
    DWARF_SIZE_VARIES = -1
};

/* As cursor_uleb128, but quick for the usual numbers of one or two bytes. */
static inline uint64_t dwarf_read_uleb128(struct cursor *in)
{
    if (UNLIKELY(cursor_left(in) < 2 || (in->at[0] & in->at[1] & 0x80)))
        return cursor_uleb128(in);
    unsigned is_long = in->at[0] >> 7;
    uint64_t number = (in->at[0] & 0x7f) | (in->at[1] << 7 & -is_long);
    in->at += 1 + is_long;
    return number;
}

/* A number of one, two, three, four or eight bytes. */
uint64_t dwarf_read_number(struct cursor *in, unsigned size);

/* Consumes a unit or table that begins with its length, and gives a cursor over what follows the length.
 * Offsets in that cursor still count from the start of `in`. */
struct cursor dwarf_read_extent(struct cursor *in, struct dwarf_format *format);

/* A copy of the cursor at an offset from its start. */
static inline struct cursor dwarf_cursor_at(struct cursor in, uint64_t offset)
{
    cursor_seek(&in, offset);
    return in;
}

/* In bytes, or DWARF_SIZE_VARIES. */
int dwarf_form_size(const struct dwarf_format *format, uint64_t form);

/* An unknown form fails the cursor. Blocks are skipped. */
struct dwarf_value dwarf_read_value(struct cursor *in, const struct dwarf_format *format, uint64_t form);

/* One of the numbers of that size which follow `base` in a section. False if it is not there. */
bool dwarf_read_slot(struct cursor section, uint64_t base, uint64_t index, unsigned size, uint64_t *number);
