/* The kernel plants a uprobe at any byte, and one inside an instruction corrupts the program. */
#pragma once

#include "events/probe/image.h"

/* Fails if the address is known not to start an instruction. */
MUST_USE struct error *check_instruction_boundary(const struct probe_image *image, uint64_t address);
