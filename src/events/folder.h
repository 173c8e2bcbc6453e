/* Listing a folder of sysfs or tracefs. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

typedef VEC(const char *) folder_names;

/* The names that do not start with a dot, in order; none if the folder cannot be read. The caller frees the vector. */
folder_names folder_list(const char *path, struct arena *arena);
