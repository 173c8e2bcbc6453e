/* Call frame information: for an instruction, where its caller's registers are. From .eh_frame, .debug_frame and
 * Go's tables. Registers have their DWARF numbers. The CFA is the stack pointer as it was before the call. */
#pragma once

#include "binary/binary.h"

/* Rules for higher registers, which are those of the vector units, are dropped. */
#define CFI_REGISTERS 32

enum cfi_rule_kind {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* saved at the CFA plus the offset */
    CFI_IS_OFFSET,     /* equal to the CFA plus the offset */
    CFI_IS_REGISTER,   /* equal to the register `base` plus the offset */
    CFI_AT_EXPRESSION, /* saved where the expression says */
    CFI_IS_EXPRESSION
};

struct cfi_rule {
    uint8_t kind;
    uint8_t base; /* CFI_REGISTERS for one that is out of range */
    uint32_t expression_size;
    union {
        int64_t offset;
        const uint8_t *expression; /* lives as long as the binary */
    };
};

struct cfi_row {
    struct cfi_rule cfa;
    struct cfi_rule registers[CFI_REGISTERS];
    uint64_t function_start;
    uint8_t return_column; /* the register whose rule gives the return address; below CFI_REGISTERS */
    bool is_signal_frame;
    bool is_system_stack;    /* Go's systemstack on x86-64, where it changes stacks without keeping a frame */
    bool keeps_frame_record; /* the frame pointer is known to point at its saved value, whatever the CFA's base */
};

/* The tables of one binary, which must outlive it. Not thread-safe. */
struct cfi;

struct cfi *cfi_open(struct binary *binary);
void cfi_close(struct cfi *cfi);

/* False where no table covers the address, or its entry is damaged. */
bool cfi_find_row(struct cfi *cfi, uint64_t address, struct cfi_row *out);
