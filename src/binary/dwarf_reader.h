/* Turns the DWARF of a file and of its companions into blocks that are quick to search. Any thread may ask. */
#pragma once

#include "base/output.h"
#include "binary/elf_file.h"
#include "binary/locate.h"

struct dwarf_reader;

/* Costly for a compressed file. The arguments must outlive the result. */
NEVER_NULL struct dwarf_reader *dwarf_reader_open(struct elf_file *debug_file, const char *program_path,
                                                  const struct search_options *options);

/* Accepts NULL. */
void dwarf_reader_close(struct dwarf_reader *reader);

/* These two return whether the block is final: false if it lacks what another copy or a missing file might give. */

/* Appends address steps whose values are the numbers of units. */
bool dwarf_reader_index(const struct dwarf_reader *reader, struct output *block);

/* Appends that unit's digest, or nothing if it is damaged. */
bool dwarf_reader_digest(const struct dwarf_reader *reader, uint32_t unit_number, struct output *block);
