/* Finds a program or a library that a user names in short. */
#pragma once

#include "base/error.h"

/* A name with no slash is looked for in the current folder, then on PATH, and then as a library ("libc.so.6", "libc"
 * or "c") on LD_LIBRARY_PATH and in the loader's cache. The caller frees the path, which is absolute. */
MUST_USE struct error *program_search(const char *name, char **path);
