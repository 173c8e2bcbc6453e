/* Names the stubs through which a binary calls other binaries. Each stub's code is decoded to the slot that it jumps
 * through, and that slot's relocation gives the name, so no linker's order or layout is assumed. */
#pragma once

#include "base/arena.h"
#include "binary/elf_file.h"
#include "binary/symbol_table.h"

bool plt_contains(const struct elf_file *file, uint64_t address);

/* Adds "NAME@plt" for each stub, and the section's name for the code between stubs. `functions` names the resolvers
 * of indirect functions. The new names are kept in the arena. */
void plt_collect(struct elf_file *file, struct symbol_table *functions, struct arena *names,
                 struct symbol_table *stubs);
