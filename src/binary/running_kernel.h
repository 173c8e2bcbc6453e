/* What identifies the kernel that sear runs on. */
#pragma once

#include "base/build_id.h"

/* Its size is 0 where the kernel does not tell. */
struct build_id running_kernel_build_id(void);

/* False for NULL. */
bool running_kernel_has_release(const char *os_release);

/* Whether /proc/kallsyms gives this user real addresses. */
bool running_kernel_shows_addresses(void);

/* The address of _edata, or 0 where the kernel does not tell. It reads all of /proc/kallsyms. */
uint64_t running_kernel_data_end(void);

/* A text that changes when the machine restarts or a module is loaded or unloaded, for the caller to free.
 * NULL if that cannot be known. */
char *running_kernel_layout(void);
