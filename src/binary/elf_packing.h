/* Compressed sections of an ELF file: those with the flag for it, and the older ones that are called ".zdebug_x". */
#pragma once

#include <elf.h>

#include "base/text.h"
#include "binary/elf_file.h"

static inline bool elf_section_has_old_packing(const struct elf_section *header)
{
    return text_starts_with(header->name, ".zdebug_");
}

static inline bool elf_section_is_packed(const struct elf_section *header)
{
    return header->flags & SHF_COMPRESSED || elf_section_has_old_packing(header);
}

/* The content, for the caller to free; or else NULL, with a warning. */
uint8_t *elf_unpack_section(const struct elf_file *file, const struct elf_section *header, struct cursor stored,
                            size_t *size);

/* Says that a compressed section cannot be unpacked. */
void elf_warn_of_packed(const struct elf_file *file, const char *section);
