/* Split DWARF: a program keeps only a skeleton of each unit, and the rest lies in a .dwo file or a .dwp package. */
#pragma once

#include "binary/dwarf_unit.h"
#include "binary/locate.h"

/* Where to look. Any number of threads may share it. */
struct split_sources {
    const struct search_options *options;
    const char *program_path;
    struct elf_file *package; /* NULL if there is none */
};

/* Looks for the package beside the debug file and beside the program. The caller closes it. */
struct elf_file *dwarf_open_package(const struct elf_file *debug_file, const struct split_sources *sources);

/* It must not be moved. A zeroed one has nothing to close. */
struct split_unit {
    struct dwarf_unit unit;
    struct dwarf_file file;
    struct elf_file *own_file;
};

static inline bool dwarf_is_skeleton(const struct dwarf_unit *unit)
{
    return unit->root.fields[FIELD_SPLIT_NAME].form;
}

/* Takes a zeroed one. False unless a unit with the skeleton's id is found. */
bool split_unit_open(struct split_unit *split, const struct dwarf_unit *skeleton, const struct split_sources *sources);
void split_unit_close(struct split_unit *split);
