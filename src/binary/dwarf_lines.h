/* The line table of a unit. */
#pragma once

#include "binary/dwarf_digest.h"
#include "binary/dwarf_unit.h"

/* From a file's number in the line table to its path among a digest's strings. */
typedef VEC(uint32_t) dwarf_paths;

static inline uint32_t dwarf_path_of(const dwarf_paths *paths, uint64_t file)
{
    return file < paths->count ? paths->items[file] : 0;
}

/* Fills the digest's line steps and the paths. A unit need not have a table. False on damage. */
bool dwarf_read_lines(const struct dwarf_unit *unit, struct digest_builder *digest, dwarf_paths *paths);
