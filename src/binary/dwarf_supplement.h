/* Finds the file into which dwz has moved what several debug files have in common. */
#pragma once

#include "binary/elf_file.h"
#include "binary/locate.h"

/* False if the file names a supplement and none with that identity is found. `out` is NULL if it needs none. */
bool dwarf_open_supplement(struct elf_file *file, const struct search_options *options, struct elf_file **out);

/* The file at that path, under the options' root if there is one, or NULL. */
struct elf_file *dwarf_open_companion(const struct search_options *options, const char *path);

/* The file of that name in the folder of another file, or NULL. Links to the other file are followed. */
struct elf_file *dwarf_open_beside(const char *other_path, const char *name);
