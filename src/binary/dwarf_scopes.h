/* The functions of a unit, and those inlined into them. */
#pragma once

#include "binary/dwarf_lines.h"

/* Walks the unit once, and fills the digest's scopes and their steps. False on damage. */
bool dwarf_read_scopes(struct dwarf_unit *unit, const dwarf_paths *paths, struct digest_builder *digest);
