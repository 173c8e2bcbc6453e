/* Listing a folder of sysfs or tracefs. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

typedef VEC(const char *) folder_names;

/* The names that do not start with a dot; none if the folder cannot be read. The caller frees the vector. */
folder_names folder_list_unsorted(const char *path, struct arena *arena);

/* The same, ordered by name. */
folder_names folder_list(const char *path, struct arena *arena);
