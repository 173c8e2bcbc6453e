/* Inline chains and source lines from the DWARF of one file. Any number of threads may ask at once. */
#pragma once

#include "binary/locate.h"

struct debuginfo;
struct elf_file;

/* Reads nothing yet. NULL when the file has no DWARF. The file and the options must outlive the result. */
struct debuginfo *debuginfo_open(struct elf_file *debug_file, const struct search_options *options);

/* Where the program itself was, if that is not the debug file's path: its .dwp package lies there.
 * Call it before the first lookup. The path is copied. */
void debuginfo_set_program_path(struct debuginfo *info, const char *path);

/* Accepts NULL. */
void debuginfo_close(struct debuginfo *info);
DEFINE_CLEANUP(struct debuginfo *, debuginfo_close)

/* As binary_find_scopes. Strings live until the close. Damaged DWARF gives no scopes. */
size_t debuginfo_find_scopes(struct debuginfo *info, uint64_t address, struct source_scope *out, size_t capacity);
