/* Symbols sorted by address. The choice among aliases and the demangling wait until a symbol is asked for.
 * A zeroed table is empty. Once it is sorted, any thread may search it. */
#pragma once

#include "binary/address_guide.h"
#include "binary/binary.h"

/* From the least to the most preferred among aliases. */
enum binding {
    BINDING_WEAK,
    BINDING_LOCAL,
    BINDING_GLOBAL
};

struct symbol_entry {
    uint64_t start;
    const char *name; /* must outlive the table */
    uint32_t size;    /* for a label, the distance to the end of its section */
    uint8_t binding;
    bool is_label; /* the file gives it no size */
};

struct symbol_table {
    VEC(struct symbol_entry) entries;
    struct address_guide guide;
    uint64_t *reach;        /* the furthest end of a sized symbol, up to each entry */
    _Atomic(char *) *names; /* of each entry, once it has been demangled */
    bool keep_mangled;
};

/* Call it once, after the last entry is added. */
void symbol_table_sort(struct symbol_table *table);

/* The innermost sized symbol at that address, or else a label that reaches it. `is_label` may be NULL. */
bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *out, bool *is_label);

void symbol_table_free(struct symbol_table *table);
