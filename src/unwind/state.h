/* What is known of a thread at one frame: some of its registers, and a copy of its stack. */
#pragma once

#include <string.h>

#include "binary/cfi.h"
#include "binary/register_numbers.h"

struct registers {
    uint64_t pc;
    bool is_interrupted; /* the pc is an instruction about to run, not a return address */
    uint32_t known;      /* a bit for each value */
    uint64_t values[CFI_REGISTERS];
};

struct stack_copy {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

/* How an attempt to compute something of the caller ended. */
enum outcome {
    OUTCOME_FOUND,
    OUTCOME_OUTSIDE_COPY,
    OUTCOME_UNKNOWN_REGISTER,
    OUTCOME_INVALID
};

static inline uint32_t register_bit(unsigned number)
{
    return UINT32_C(1) << number;
}

static inline enum outcome register_get(const struct registers *registers, uint64_t number, uint64_t *value)
{
    if (number >= CFI_REGISTERS || !(registers->known & register_bit(number)))
        return OUTCOME_UNKNOWN_REGISTER;
    *value = registers->values[number];
    return OUTCOME_FOUND;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= register_bit(number);
}

static inline bool stack_read(const struct stack_copy *stack, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - stack->address;
    if (UNLIKELY(offset >= stack->size || stack->size - offset < sizeof *value))
        return false;
    memcpy(value, stack->bytes + offset, sizeof *value);
    return true;
}
