/* Where in a program's file a uprobe goes, for a function or a marker that the user names. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct probe_place {
    uint64_t offset;           /* in the file */
    uint64_t semaphore_offset; /* in the file, of a marker's reference counter; or 0 */
};

typedef VEC(struct probe_place) probe_places;

/* Appends the entry of each function of that name, once, from the symbols of the file and of its debug file. Inlined
 * copies have no symbol and are left out. The name may be a glob, mangled, or demangled with or without parameters;
 * it also finds overloads and the compiler's clones. "%PROVIDER:NAME" and "sdt_PROVIDER:NAME" name SDT markers.
 * An offset from the entry must be that of an instruction.
 * Finding nothing is an error, which suggests a similar name. The caller frees the vector. */
MUST_USE struct error *probe_find_places(const char *path, const char *name, uint64_t offset,
                                         const struct notifier *notifier, probe_places *out);
