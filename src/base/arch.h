/* The processor architectures whose registers and code sear understands. */
#pragma once

enum arch {
    ARCH_OTHER,
    ARCH_X86_64,
    ARCH_ARM64
};

#if defined(__x86_64__)
#define ARCH_HOST ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH_HOST ARCH_ARM64
#else
#define ARCH_HOST ARCH_OTHER
#endif
