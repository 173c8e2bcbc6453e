/* The addresses that a DWARF entry covers. */
#pragma once

#include "binary/dwarf_steps.h"
#include "binary/dwarf_unit.h"

struct dwarf_ranges {
    address_spans spans;
    uint64_t budget; /* of list items still to be read, since damage could point every entry at one long list */
};

/* Empty, with a budget that sound entries of that file never exhaust. The caller frees the spans. */
struct dwarf_ranges dwarf_ranges_for(const struct dwarf_file *file);

/* Adds the entry's ranges under that value, but for those that the linker discarded. False on damage. */
bool dwarf_ranges_add(struct dwarf_ranges *ranges, const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                      uint32_t value);
