/* The symbols that an ELF file lists. */
#pragma once

#include "binary/elf_file.h"
#include "binary/symbol_table.h"

/* One SHT_SYMTAB or SHT_DYNSYM section with its strings. */
struct elf_symbols {
    const struct elf_file *file;
    struct section entries, strings;
    size_t count;
    struct section high_indexes; /* SHT_SYMTAB_SHNDX, in a file of very many sections */
};

/* Empty if the section of that index is not a readable symbol table. */
struct elf_symbols elf_symbols_at(struct elf_file *file, size_t section_index);

struct raw_symbol {
    uint64_t value, size;
    uint32_t name;
    uint32_t section; /* UINT32_MAX for an absolute or common symbol */
    uint8_t info, other;
};

/* The index is below the count. */
struct raw_symbol elf_symbols_read(const struct elf_symbols *symbols, size_t index);

/* "" if there is no such symbol. */
const char *elf_symbols_name(const struct elf_symbols *symbols, uint64_t index);

/* Adds the functions, objects and code labels from the sections of that type. False if the file has none. */
bool elf_symbols_collect(struct elf_file *file, uint32_t section_type, struct symbol_table *table);

/* Adds the symbols that the loader sees, which needs no section headers. */
void elf_symbols_collect_exported(const struct elf_file *file, struct symbol_table *table);

/* The first address above that one where the index of unwind rules begins a function, or UINT64_MAX. */
uint64_t elf_next_function(struct elf_file *file, uint64_t address);
