/* The kernel plants a uprobe at any byte, and one inside an instruction corrupts the program. */
#pragma once

#include "events/probe/image.h"

/* Fails if the address is known not to start an instruction. */
MUST_USE struct error *check_instruction_boundary(const struct probe_image *image, uint64_t address);

/* The same for a distance from a function's entry, which must also be less than its size. */
MUST_USE struct error *check_function_offset(const struct probe_image *image, uint64_t entry, uint64_t offset);
