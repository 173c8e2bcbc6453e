/* All that probes need to know of a processor. A new one is a description in processor.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arch.h"

/* What sear does not know of a processor is zero. */
struct probe_processor {
    const char *const *register_names; /* as tracefs has them, by DWARF number */
    size_t register_count;
    const char *(*register_of_operand)(const char *operand);
    bool has_att_operands; /* "$1" and "8(%rbp)", and not "1" and "[x29, 8]" */

    /* The calling convention. */
    const uint8_t *argument_registers;
    size_t argument_count;
    uint64_t argument_mask, result_mask; /* for sample_regs_intr */
    bool aligns_register_pairs;          /* two words may skip a register, to start at an even one */
    bool passes_result_address_first;    /* that of a large result takes the first argument's register */
    uint8_t first_stack_argument;        /* its distance from the stack pointer, at a function's entry */

    uint8_t instruction_size; /* 0 where it varies */
    uint32_t relocation_of_64_bits, relocation_of_32_bits;
};

const struct probe_processor *probe_processor(enum arch arch);

/* As "%di", for a DWARF number. NULL for a register that the kernel cannot fetch. */
const char *register_name(enum arch arch, uint64_t number);

/* The same for the assembler's name of a register or of its lower part, as "%edi" or "w0". */
const char *register_of_operand(enum arch arch, const char *operand);

/* The register of the integer argument of that index, or NULL where that goes on the stack. */
const char *register_of_argument(enum arch arch, unsigned index);
