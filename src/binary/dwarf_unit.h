/* The entries of one DWARF unit, reduced to the attributes that say where code lies and what it is called.
 * A unit belongs to one thread; any number of them may be open on a file. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "binary/dwarf_file.h"

enum dwarf_field {
    FIELD_IGNORED,
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_ORIGIN,
    FIELD_SPECIFICATION,
    FIELD_LOW_PC,
    FIELD_HIGH_PC,
    FIELD_RANGES,
    FIELD_CALL_FILE,
    FIELD_CALL_LINE,
    FIELD_LINE_TABLE,
    FIELD_DIRECTORY,
    FIELD_ADDRESS_BASE,
    FIELD_STRING_BASE,
    FIELD_RANGE_LIST_BASE,
    FIELD_SPLIT_RANGES_BASE,
    FIELD_SPLIT_NAME,
    FIELD_SPLIT_ID,
    FIELD_COUNT
};

struct dwarf_entry {
    struct dwarf_value fields[FIELD_COUNT];
};

struct dwarf_attribute {
    uint32_t gap; /* the bytes of the unwanted attributes before it */
    uint32_t form;
    enum dwarf_field field;
    int size; /* or DWARF_SIZE_VARIES */
    int64_t constant;
};

/* The attributes that one must look at to get through an entry. */
struct dwarf_route {
    const struct dwarf_attribute *attributes;
    uint32_t count, last_gap;
};

struct dwarf_abbreviation {
    uint64_t tag;
    bool has_children;
    bool may_have_code;
    struct dwarf_route for_skipping, for_reading;
};

struct dwarf_unit {
    const struct dwarf_file *file;
    struct dwarf_format format;
    uint64_t offset;
    bool describes_type;
    struct dwarf_entry root;
    struct cursor entries; /* from the one after the root to the unit's end */
    uint64_t split_id;     /* what a skeleton and its split unit have in common */

    uint64_t base_address, address_base, string_base, range_list_base, ranges_base;

    struct cursor unread_abbreviations;
    VEC(const struct dwarf_abbreviation *) numbered; /* those whose codes count up from one, as most do */
    struct map abbreviations;                        /* the others, by code */
    struct arena arena;
};

/* At that offset of the file's entries. False on damage, and for a unit that only describes a type.
 * Either way the unit must be closed. */
bool dwarf_unit_open(struct dwarf_unit *unit, const struct dwarf_file *file, uint64_t offset);
void dwarf_unit_close(struct dwarf_unit *unit);

/* NULL, with the cursor failed, if the unit has none of that code. */
const struct dwarf_abbreviation *dwarf_find_abbreviation(struct dwarf_unit *unit, struct cursor *in, uint64_t code);

/* Reads the code that begins an entry. NULL at the end of a list of children, and when the cursor fails. */
static inline const struct dwarf_abbreviation *dwarf_begin_entry(struct dwarf_unit *unit, struct cursor *in)
{
    uint64_t code = dwarf_read_uleb128(in);
    if (code - 1 < unit->numbered.count)
        return unit->numbered.items[code - 1];
    return code ? dwarf_find_abbreviation(unit, in, code) : NULL;
}

/* One of these two follows. */
void dwarf_read_entry(const struct dwarf_unit *unit, struct cursor *in, const struct dwarf_abbreviation *abbreviation,
                      struct dwarf_entry *entry);

static inline void dwarf_skip_entry(const struct dwarf_unit *unit, struct cursor *in,
                                    const struct dwarf_abbreviation *abbreviation)
{
    const struct dwarf_route *route = &abbreviation->for_skipping;
    for (size_t i = 0; i < route->count; i++) {
        cursor_bytes(in, route->attributes[i].gap);
        dwarf_read_value(in, &unit->format, route->attributes[i].form);
    }
    cursor_bytes(in, route->last_gap);
}

/* NULL if the value is absent, is no string or cannot be reached. */
const char *dwarf_string(const struct dwarf_unit *unit, struct dwarf_value value);

/* False if the value is absent, is no address or cannot be reached. */
bool dwarf_address(const struct dwarf_unit *unit, struct dwarf_value value, uint64_t *address);
