/* How far a function's frame pointer lies above its stack pointer, read from its instructions.
 * It serves where the frame pointer itself is not known, as for a thread that /proc describes. */
#pragma once

#include "unwind/architecture.h"

/* For the instruction around that address, in a function that has unwind data. False if the frame's size varies, as
 * with alloca: searching the stack would not do, since it holds the records of calls that have long returned. */
bool frame_size_at(const struct architecture *architecture, const struct binary *binary, struct cfi *cfi,
                   uint64_t address, uint64_t *size);
