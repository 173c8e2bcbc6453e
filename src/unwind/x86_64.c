#include "unwind/x86_64.h"

enum {
    DIRECT_CALL_SIZE = 5,
    SHORTEST_CALL = 2,
    LONGEST_CALL = 7, /* without prefixes, which do not change the length of the rest */
    SYSCALL_SIZE = 2,
    UCONTEXT_REGISTERS_OFFSET = 40
};

static const uint8_t sample_registers[] = {X86_RAX, X86_RBX, X86_RCX,     X86_RDX,       X86_RSI, X86_RDI,
                                           X86_RBP, X86_RSP, REGISTER_PC, [16] = X86_R8, X86_R9,  X86_R10,
                                           X86_R11, X86_R12, X86_R13,     X86_R14,       X86_R15};

static const uint8_t signal_registers[] = {X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12,    X86_R13,
                                           X86_R14, X86_R15, X86_RDI, X86_RSI, X86_RBP,    X86_RBX,
                                           X86_RDX, X86_RAX, X86_RCX, X86_RSP, REGISTER_PC};

static bool is_in_trampoline(const struct binary *binary, uint64_t address, const uint8_t *code, size_t size)
{
    return code_matches(binary, address, code, size) || code_matches(binary, address + SYSCALL_SIZE - size, code, size);
}

static bool is_signal_return(const struct binary *binary, uint64_t address)
{
    /* mov $__NR_rt_sigreturn to rax or eax; syscall */
    static const uint8_t wide[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
    static const uint8_t narrow[] = {0xb8, 15, 0, 0, 0, 0x0f, 0x05};
    return is_in_trampoline(binary, address, wide, sizeof wide) ||
           is_in_trampoline(binary, address, narrow, sizeof narrow);
}

static enum call_kind call_before(const struct binary *binary, uint64_t return_address, uint64_t *target)
{
    struct cursor code = code_at(binary, return_address - DIRECT_CALL_SIZE);
    if (cursor_u8(&code) == 0xe8) {
        *target = return_address + (int32_t)cursor_u32(&code);
        struct cursor callee = code_at(binary, *target);
        if (cursor_left(&callee))
            return CALL_DIRECT;
    }
    for (size_t size = SHORTEST_CALL; size <= LONGEST_CALL; size++) {
        code = code_at(binary, return_address - size);
        if (cursor_left(&code) && *code.at == 0xff && x86_64_decode(&code).flow == FLOW_CALL &&
            cursor_offset(&code) == size)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}

const struct architecture x86_64_architecture = {
    .arch = ARCH_X86_64,
    .stack_pointer = X86_RSP,
    .frame_pointer = X86_RBP,
    .return_column = X86_RIP,
    .callee_saved = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
    .address_mask = UINT64_MAX,
    .sample_mask = 0xff01ff,
    .sample_registers = sample_registers,
    .signal_registers = signal_registers,
    .signal_register_count = ARRAY_SIZE(signal_registers),
    .signal_context_offset = UCONTEXT_REGISTERS_OFFSET,
    .is_signal_return = is_signal_return,
    .call_before = call_before,
    .decode = x86_64_decode,
};
