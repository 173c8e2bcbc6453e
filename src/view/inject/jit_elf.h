/* Makes an ELF file out of one function that a JIT compiler logged. */
#pragma once

#include "base/build_id.h"
#include "base/output.h"
#include "runtime/jit_lines.h"

/* The code's offset in the file, and its address there. */
#define JIT_ELF_CODE_OFFSET 0x80

struct jit_function {
    uint32_t machine;
    struct jit_load load;           /* it has its code */
    struct jit_line_table lines;    /* zeroed if there are none */
    struct jit_unwinding unwinding; /* likewise */
};

/* Replaces the content of an output in memory by the file, and gives its build id. */
struct build_id jit_elf_build(const struct jit_function *function, struct output *out);
