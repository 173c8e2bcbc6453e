/* The ways to turn the registers of a frame into those of its caller. They change nothing unless they succeed. */
#pragma once

#include "unwind/rule.h"

/* The two words that a frame pointer points at. */
struct frame_record {
    uint64_t frame_pointer, return_address;
};

static inline bool stack_read_record(const struct stack_copy *stack, uint64_t address, struct frame_record *out)
{
    return stack_read(stack, address, &out->frame_pointer) &&
           stack_read(stack, address + WORD_SIZE, &out->return_address);
}

static inline enum outcome rule_cfa(const struct architecture *architecture, struct rule rule,
                                    const struct registers *registers, uint64_t *cfa)
{
    uint64_t base;
    if (register_get(registers, rule.kind == RULE_FROM_SP ? architecture->stack_pointer : architecture->frame_pointer,
                     &base) != OUTCOME_FOUND)
        return OUTCOME_UNKNOWN_REGISTER;
    *cfa = base + rule.cfa_offset;
    return OUTCOME_FOUND;
}

/* A function that has made a call has used some stack. */
static inline bool leads_up_the_stack(const struct architecture *architecture, const struct registers *registers,
                                      uint64_t cfa)
{
    return cfa >= registers->values[architecture->stack_pointer] + !registers->is_interrupted;
}

/* For RULE_FROM_SP and RULE_FROM_FP. It keeps track of the stack and frame pointers only. */
__attribute__((always_inline)) static inline enum outcome step_by_offsets(const struct architecture *architecture,
                                                                          struct rule rule,
                                                                          const struct stack_copy *stack,
                                                                          struct registers *registers)
{
    uint64_t cfa, return_address, frame_pointer;
    if (UNLIKELY(rule_cfa(architecture, rule, registers, &cfa) != OUTCOME_FOUND))
        return OUTCOME_UNKNOWN_REGISTER;
    if (UNLIKELY(!rule.return_offset)) {
        if (register_get(registers, architecture->return_column, &return_address) != OUTCOME_FOUND)
            return OUTCOME_INVALID;
    } else if (UNLIKELY(!stack_read(stack, cfa + rule.return_offset, &return_address))) {
        return OUTCOME_OUTSIDE_COPY;
    }
    if (UNLIKELY(!leads_up_the_stack(architecture, registers, cfa)))
        return OUTCOME_INVALID;

    /* Compilers do not describe the pops of an epilogue: a slot below the stack pointer is back in its register. */
    uint64_t slot = cfa + rule.frame_pointer_offset;
    uint32_t known = registers->known & register_bit(architecture->frame_pointer);
    if (rule.frame_pointer_offset && slot >= registers->values[architecture->stack_pointer]) {
        if (UNLIKELY(!stack_read(stack, slot, &frame_pointer)))
            return OUTCOME_OUTSIDE_COPY;
        registers->values[architecture->frame_pointer] = frame_pointer;
        known = register_bit(architecture->frame_pointer);
    }
    registers->known = known;
    register_set(registers, architecture->stack_pointer, cfa);
    registers->pc = return_address & architecture->address_mask;
    registers->is_interrupted = false;
    return OUTCOME_FOUND;
}

/* Recovers every register that it can. */
enum outcome step_by_row(const struct architecture *architecture, const struct cfi_row *row,
                         const struct stack_copy *stack, struct registers *registers);

/* From the kernel's signal frame to the code that the signal interrupted. */
enum outcome step_over_signal(const struct architecture *architecture, const struct stack_copy *stack,
                              struct registers *registers);

/* With a link register, a frame record may lie anywhere in its frame: the stack pointer is then a lower bound. */
enum outcome step_by_frame_pointer(const struct architecture *architecture, const struct stack_copy *stack,
                                   struct registers *registers);
