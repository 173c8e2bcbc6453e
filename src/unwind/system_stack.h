/* Who had Go run a closure on the system stack, read from x86-64 code. */
#pragma once

#include "binary/cfi.h"

/* The return address of the call of systemstack that is given the closure around that address.
 * False unless there is exactly one such call. */
bool system_stack_find_call(struct binary *binary, struct cfi *cfi, uint64_t address, uint64_t *return_address);
