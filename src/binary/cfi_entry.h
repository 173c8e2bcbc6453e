/* The entries of .eh_frame and .debug_frame, and the programs in them. */
#pragma once

#include "base/cursor.h"
#include "binary/cfi.h"

struct cfi_section {
    struct section data;
    bool is_debug_frame;
};

/* A frame description entry, with what it takes from its common entry. */
struct cfi_entry {
    uint64_t start, size;
    uint64_t code_alignment;
    int64_t data_alignment;
    struct cursor common_program, program;
    uint8_t pointer_encoding, return_column;
    bool has_augmentation_data, is_signal_frame;
};

/* The origin of the cursor is the address of its bytes, which relative pointers need. */
struct cursor cfi_cursor(const struct section *section);

/* A pointer in one of the DW_EH_PE encodings. */
uint64_t cfi_read_pointer(struct cursor *in, uint8_t encoding);

/* Reads the entry at the cursor, which spans the section, and moves past it whatever it is.
 * False for a common entry, a terminator or damage. */
bool cfi_read_entry(const struct cfi_section *section, struct cursor *in, struct cfi_entry *out);

/* Runs the entry's programs up to an address within it. False if they are damaged. */
bool cfi_run_entry(const struct cfi_entry *entry, uint64_t address, struct cfi_row *out);
