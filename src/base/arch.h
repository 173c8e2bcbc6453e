/* The processor architectures whose registers and code sear understands. A new one is a row here, its line for
 * ARCH_HOST, and the file unwind/NAME.c, which defines NAME_architecture. */
#pragma once

#include <stdint.h>

struct arch_facts {
    const char *names[2]; /* as uname gives it, and another that recordings use */
    uint16_t elf_machine;
    uint64_t general_registers;         /* those that the kernel samples, as a mask of its numbers */
    uint8_t stack_pointer;              /* by that numbering */
    const char *syscall_prefix;         /* of the kernel's functions for system calls */
    uint16_t tid_in_glibc, tid_in_musl; /* where the C library's description of a thread holds its id */
};

/* ROW(CONSTANT, NAME, facts...). On x86 the kernel samples no segment register but CS and SS. */
#define EACH_ARCH(ROW)                                                                                                 \
    ROW(ARCH_X86_64, x86_64, .names = {"x86_64"}, .elf_machine = EM_X86_64, .general_registers = 0xff0fff,             \
        .stack_pointer = 7, .syscall_prefix = "__x64_sys_", .tid_in_glibc = 720, .tid_in_musl = 48)                    \
    ROW(ARCH_ARM64, arm64, .names = {"aarch64", "arm64"}, .elf_machine = EM_AARCH64, .general_registers = 0x1ffffffff, \
        .stack_pointer = 31, .syscall_prefix = "__arm64_sys_", .tid_in_glibc = 208, .tid_in_musl = 32)

#if defined(__x86_64__)
#define ARCH_HOST ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH_HOST ARCH_ARM64
#else
#define ARCH_HOST ARCH_OTHER
#endif

#define ARCH_CONSTANT(constant, ...) constant,
enum arch {
    ARCH_OTHER,
    EACH_ARCH(ARCH_CONSTANT)
};

/* Of ARCH_OTHER, the numbers are zero and the prefix is the generic one. */
const struct arch_facts *arch_facts(enum arch arch);

/* ARCH_OTHER for any that is not in the list. */
enum arch arch_by_name(const char *name);
enum arch arch_by_elf_machine(uint16_t machine);
