/* The DWARF numbers of registers, as each architecture's ABI gives them. */
#pragma once

#define WORD_SIZE 8

/* clang-format off */
enum {
    X86_RAX, X86_RDX, X86_RCX, X86_RBX, X86_RSI, X86_RDI, X86_RBP, X86_RSP,
    X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15, X86_RIP
};
/* clang-format on */

enum {
    ARM64_FP = 29,
    ARM64_LR,
    ARM64_SP
};
