/* The names that tracefs gives to registers. */
#pragma once

#include <stdint.h>

#include "base/arch.h"

/* As "%di", for a DWARF number. NULL for a register that the kernel cannot fetch. */
const char *register_name(enum arch arch, uint64_t number);

/* The same for the assembler's name of a register or of its lower part, as "%edi" or "w0". */
const char *register_of_operand(enum arch arch, const char *operand);

/* The register of the integer argument of that index, or NULL where that goes on the stack. */
const char *register_of_argument(enum arch arch, unsigned index);
