/* libdw reads neither sections compressed with zstd nor the unrelocated debug information of a kernel module. */
#pragma once

#include "binary/elf_file.h"

/* A copy of the file whose debug sections are inflated and relocated, for the caller to free.
 * NULL if libdw can read the file as it is. */
void *plain_elf_copy(struct elf_file *file, size_t *size);
