/* A probe on a function should be hit once for each call. Its code tells where that is not so. */
#pragma once

#include "events/probe/image.h"

/* Whether it is one of the functions that a C++ compiler puts before another: a thunk, or the destructor that deletes
 * or that destroys virtual bases. The other may have been inlined into it. */
bool function_is_wrapper(const struct probe_symbol *function);

/* Whether it is such a wrapper, and passes its call on to a function that the pattern names. */
bool function_forwards(const struct probe_image *image, const struct probe_symbol *function, const char *pattern);

/* A Go function starts again when its stack has grown. Returns the address behind that check, or else the given one. */
uint64_t entry_after_stack_check(const struct probe_image *image, uint64_t address);

/* Warns if later code of its function jumps back to the address. */
void warn_of_loop(const struct probe_image *image, uint64_t address, const struct notifier *notifier);

bool is_go_program(const struct elf_file *file);

/* A return probe puts a trampoline's address in the place of the return address, where unwinders then stumble. */
void warn_of_exceptions(const struct elf_file *file, const struct notifier *notifier);
