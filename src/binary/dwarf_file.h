/* The DWARF sections of one file. Once loaded it never changes, so any number of threads may read it. */
#pragma once

#include "binary/dwarf_form.h"
#include "binary/elf_file.h"

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_LINE,
    SECTION_STR,
    SECTION_LINE_STR,
    SECTION_STR_OFFSETS,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_COUNT
};

struct dwarf_file {
    struct elf_file *elf;
    const char *suffix;                    /* of the sections' names: "" or ".dwo" */
    struct cursor sections[SECTION_COUNT]; /* empty where absent or damaged */
    VEC(uint64_t) unit_offsets;
    uint64_t code_start, code_end;

    /* What dwz has moved out of the file, or NULL. It is not owned. */
    const struct dwarf_file *supplement;
};

/* Inflates what is compressed. The ELF file stays the caller's. */
void dwarf_file_load(struct dwarf_file *file, struct elf_file *elf, const char *suffix);

/* Fills the unit offsets. */
void dwarf_file_list_units(struct dwarf_file *file);

void dwarf_file_free(struct dwarf_file *file);

/* The offset of the listed unit that would hold that offset of the entries. */
bool dwarf_file_find_unit(const struct dwarf_file *file, uint64_t offset, uint64_t *unit_offset);

/* False for the addresses that linkers leave to the functions that they discard. */
static inline bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address)
{
    return address >= file->code_start && address < file->code_end;
}

/* Gives the mapped pages of large sections back. They stay readable. */
void dwarf_file_release_pages(const struct dwarf_file *file);

/* The same, now and then, for a loop that touches a little of every unit. */
void dwarf_file_pass_unit(const struct dwarf_file *file, size_t index);
