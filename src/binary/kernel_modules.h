/* The modules that the running kernel has loaded. */
#pragma once

#include "base/build_id.h"
#include "base/vec.h"

struct loaded_module {
    const char *name;
    uint64_t start, size;
};

struct kernel_modules {
    VEC(struct loaded_module) list; /* by address; none overlaps the next */

    /* Private. */
    char *table, *dependencies;
};

/* The list is empty where addresses are hidden from this user. */
struct kernel_modules kernel_modules_read(void);

/* Fit for CLEANUP(kernel_modules_free). */
void kernel_modules_free(struct kernel_modules *modules);

/* Its size is 0 where the kernel does not tell. */
struct build_id kernel_module_build_id(const char *name);

/* The installed file of a module, or else "[NAME]", for the caller to free. */
NEVER_NULL char *kernel_module_path(struct kernel_modules *modules, const char *name);
