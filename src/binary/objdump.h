/* Runs objdump on a copy of some code. The copy is a small ELF file in memory, so objdump never parses the untrusted
 * binary or spends time on its symbols, and code that has no file of its own is no special case. */
#pragma once

#include "binary/disassembly.h"
#include "binary/elf_file.h"

/* Gives what objdump printed, for the caller to free. The code is of that file's architecture. */
MUST_USE struct error *objdump_run(const struct elf_file *file, const struct section *code,
                                   const struct disassembly_options *options, char **listing);
