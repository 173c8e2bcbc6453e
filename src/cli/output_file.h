/* Where a command that draws or exports puts its result. */
#pragma once

#include "base/error.h"

bool output_path_is_printed(const char *path);

/* -o is easily written for -i: refuses a path that is one of the inputs, a recording or a program. */
MUST_USE struct error *output_path_check(const char *path, const char *const *inputs, size_t count);

/* Whether the file is a recording, and not compressed as a whole. */
bool is_plain_recording(const char *path);

/* Whether the file is an ELF file, or a script that names its interpreter. */
bool is_plain_program(const char *path);

/* Refuses a name for a flame graph, or for folded stacks, whose ending is that of another format. */
MUST_USE struct error *output_path_check_ending(const char *path, bool is_folded);

/* What TMPDIR names, or else /tmp. */
const char *temporary_folder(void);
