/* Allocation that cannot fail: running out of memory aborts.
 * A count that comes from input is checked against the size of that input before it gets here. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

_Noreturn void out_of_memory(void);

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *bytes, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t limit);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

static inline void free_at_exit_of_scope(void *variable)
{
    free(*(void **)variable);
}

/* `AUTO_FREE char *path = xasprintf(...);` */
#define AUTO_FREE CLEANUP(free_at_exit_of_scope)
