/* Rows for Go functions, from their frame sizes. Unlike Go's .debug_frame, these survive stripping and tell roots. */
#pragma once

#include "binary/cfi.h"
#include "binary/go_table.h"

/* False where the frame size does not place the caller, but the function's frame pointer may. */
bool cfi_go_row(const struct go_table *table, const struct go_function *function, enum arch arch, uint64_t address,
                struct cfi_row *out);
