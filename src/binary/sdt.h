/* Statically defined tracing: the markers that <sys/sdt.h> leaves in an ELF file. */
#pragma once

#include "binary/elf_file.h"

/* Its strings live as long as the file. */
struct sdt_marker {
    const char *provider, *name;
    const char *arguments; /* the assembler's operands with their sizes, as in "-4@%edi 8@16(%rsp)" */
    uint64_t address;
    uint64_t semaphore; /* the address of the counter that tells the program of a tracer, or 0 */
};

typedef VEC(struct sdt_marker) sdt_markers;

/* In the file's order, up to the first damaged note. The caller frees the vector. */
sdt_markers sdt_read(struct elf_file *file);
