/* What a function is called. Its entry seldom says so itself, but refers to others, in any unit or in a supplement. */
#pragma once

#include "binary/dwarf_digest.h"
#include "binary/dwarf_unit.h"

/* Start it with the first two fields. */
struct dwarf_names {
    struct dwarf_unit *home;
    struct digest_builder *digest;
    struct map other_units; /* both by the address of their bytes */
    struct map by_origin;
};

/* For an entry of the home unit: its linkage name, or else its plain one, as a string of the digest. 0 if unknown. */
uint32_t dwarf_names_find(struct dwarf_names *names, const struct dwarf_entry *entry);

void dwarf_names_free(struct dwarf_names *names);
