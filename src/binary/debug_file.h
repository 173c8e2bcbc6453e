/* Finds the symbols and debug information that were split off a binary. */
#pragma once

#include "binary/elf_file.h"
#include "binary/locate.h"

/* Where a binary belongs, whichever copy of it was opened. */
struct binary_home {
    const char *root; /* "" for this process's own */
    const char *path; /* under the root */
};

/* By build id, by debug link or from debuginfod. The match is verified by build id, or else by the link's checksum.
 * NULL if there is none, and then it warns of one that it refused. */
struct elf_file *debug_file_find(struct elf_file *file, struct binary_home home, const struct search_options *options);

/* The small symbol table that some distributions keep inside a binary (MiniDebugInfo), or NULL. */
struct elf_file *debug_file_embedded(struct elf_file *file);
