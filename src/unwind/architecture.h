/* All that the unwinder knows of one processor. Registers have their DWARF numbers. */
#pragma once

#include "base/cursor.h"
#include "unwind/state.h"

/* In a list of register numbers, the program counter. */
#define REGISTER_PC CFI_REGISTERS

/* What the instruction before a return address is. */
enum call_kind {
    CALL_NONE,
    CALL_INDIRECT,
    CALL_DIRECT
};

struct instruction;

struct architecture {
    enum arch arch;
    uint8_t stack_pointer, frame_pointer, return_column;
    bool has_link_register; /* else the return column stands for the program counter */
    uint32_t callee_saved;
    uint64_t address_mask; /* takes the signature off a return address */

    /* The registers to sample, and the number of the one at each bit of that mask. */
    uint64_t sample_mask;
    const uint8_t *sample_registers;

    /* The registers that the kernel saves for a signal handler, and their distance from the trampoline's stack. */
    const uint8_t *signal_registers;
    size_t signal_register_count, signal_context_offset;

    /* Whether the instruction at that address belongs to the trampoline that returns from a signal handler. */
    bool (*is_signal_return)(const struct binary *binary, uint64_t address);

    /* Sets the target for a direct call only. */
    enum call_kind (*call_before)(const struct binary *binary, uint64_t return_address, uint64_t *target);

    /* Whether a function that has saved the frame pointer has also pointed it at that place. NULL where compilers
     * always make it the base of the CFA then. */
    bool (*sets_frame_pointer)(const struct binary *binary, uint64_t function_start, uint64_t address);

    /* Consumes one instruction. The origin of the cursor is the address of its bytes. */
    struct instruction (*decode)(struct cursor *code);
};

#define ARCH_DECLARATION(constant, name, ...) extern const struct architecture name##_architecture;
#define ARCH_UNWINDER(constant, name, ...) [constant] = &name##_architecture,
EACH_ARCH(ARCH_DECLARATION)

/* NULL for one that sear cannot unwind. */
static inline const struct architecture *find_architecture(enum arch arch)
{
    static const struct architecture *const all[] = {EACH_ARCH(ARCH_UNWINDER)};
    return all[arch];
}

/* The bytes of the binary from an address on, with that address as the origin. Empty if there are none. */
static inline struct cursor code_at(const struct binary *binary, uint64_t address)
{
    struct section bytes;
    struct cursor code =
        binary_bytes_at(binary, address, &bytes) ? cursor_over(bytes.bytes, bytes.size) : cursor_over(NULL, 0);
    code.origin = address;
    return code;
}

static inline bool code_matches(const struct binary *binary, uint64_t address, const void *pattern, size_t size)
{
    struct cursor code = code_at(binary, address);
    const void *bytes = cursor_bytes(&code, size);
    return bytes && memcmp(bytes, pattern, size) == 0;
}
