#include "unwind/step.h"

#include "unwind/expression.h"

/* A frame that is being left. */
struct callee {
    struct registers registers;
    const struct stack_copy *stack;
    uint64_t cfa;
};

/* The value that the rule gives, or the address where it is saved. */
static enum outcome evaluate(const struct callee *callee, const struct cfi_rule *rule, const uint64_t *cfa,
                             uint64_t *value)
{
    switch (rule->kind) {
    case CFI_AT_OFFSET:
    case CFI_IS_OFFSET:
        *value = callee->cfa + (uint64_t)rule->offset;
        return OUTCOME_FOUND;
    case CFI_IS_REGISTER:
        if (register_get(&callee->registers, rule->base, value) != OUTCOME_FOUND)
            return OUTCOME_UNKNOWN_REGISTER;
        *value += (uint64_t)rule->offset;
        return OUTCOME_FOUND;
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION:
        return expression_evaluate(rule, &callee->registers, callee->stack, cfa, value);
    default:
        return OUTCOME_INVALID;
    }
}

static bool is_in_memory(const struct cfi_rule *rule)
{
    return rule->kind == CFI_AT_OFFSET || rule->kind == CFI_AT_EXPRESSION;
}

static enum outcome recover(const struct callee *callee, const struct cfi_rule *rule, uint64_t *value)
{
    enum outcome outcome = evaluate(callee, rule, &callee->cfa, value);
    if (outcome == OUTCOME_FOUND && is_in_memory(rule) && !stack_read(callee->stack, *value, value))
        return OUTCOME_OUTSIDE_COPY;
    return outcome;
}

/* Compilers do not describe the pops of an epilogue, after which a rule names a slot outside the frame. */
static bool is_popped(const struct architecture *architecture, const struct callee *callee, const struct cfi_rule *rule)
{
    uint64_t slot;
    return callee->registers.is_interrupted && is_in_memory(rule) &&
           evaluate(callee, rule, &callee->cfa, &slot) == OUTCOME_FOUND &&
           (slot < callee->registers.values[architecture->stack_pointer] ||
            (slot >= callee->cfa && rule->kind == CFI_AT_EXPRESSION));
}

static void recover_registers(const struct architecture *architecture, const struct callee *callee,
                              const struct cfi_row *row, struct registers *caller)
{
    caller->known = callee->registers.known & architecture->callee_saved;
    register_set(caller, architecture->stack_pointer, callee->cfa);
    for (unsigned number = 0; number < CFI_REGISTERS; number++) {
        const struct cfi_rule *rule = &row->registers[number];
        if (rule->kind == CFI_UNCHANGED || (!row->is_signal_frame && is_popped(architecture, callee, rule)))
            continue;
        uint64_t value;
        if (recover(callee, rule, &value) == OUTCOME_FOUND)
            register_set(caller, number, value);
        else
            caller->known &= ~register_bit(number);
    }
    if (!row->is_signal_frame)
        caller->known &= ~register_bit(architecture->return_column);
}

static enum outcome recover_return_address(const struct architecture *architecture, const struct callee *callee,
                                           const struct cfi_row *row, uint64_t *address)
{
    const struct cfi_rule *rule = &row->registers[row->return_column];
    if (rule->kind != CFI_UNCHANGED)
        return recover(callee, rule, address);
    return architecture->has_link_register ? register_get(&callee->registers, row->return_column, address)
                                           : OUTCOME_INVALID;
}

enum outcome step_by_row(const struct architecture *architecture, const struct cfi_row *row,
                         const struct stack_copy *stack, struct registers *registers)
{
    struct callee callee = {.registers = *registers, .stack = stack};
    if (!architecture->has_link_register)
        register_set(&callee.registers, architecture->return_column, registers->pc);
    uint64_t return_address;
    enum outcome outcome = evaluate(&callee, &row->cfa, NULL, &callee.cfa);
    if (outcome == OUTCOME_FOUND)
        outcome = recover_return_address(architecture, &callee, row, &return_address);
    if (outcome != OUTCOME_FOUND)
        return outcome;
    if (!row->is_signal_frame && !leads_up_the_stack(architecture, registers, callee.cfa))
        return OUTCOME_INVALID;
    recover_registers(architecture, &callee, row, registers);
    registers->pc = return_address & architecture->address_mask;
    registers->is_interrupted = row->is_signal_frame;
    return OUTCOME_FOUND;
}

enum outcome step_over_signal(const struct architecture *architecture, const struct stack_copy *stack,
                              struct registers *registers)
{
    uint64_t context = registers->values[architecture->stack_pointer] + architecture->signal_context_offset;
    struct registers interrupted = {.is_interrupted = true};
    for (size_t i = 0; i < architecture->signal_register_count; i++) {
        uint64_t value;
        if (!stack_read(stack, context + i * WORD_SIZE, &value))
            return OUTCOME_OUTSIDE_COPY;
        if (architecture->signal_registers[i] == REGISTER_PC)
            interrupted.pc = value;
        else
            register_set(&interrupted, architecture->signal_registers[i], value);
    }
    *registers = interrupted;
    return OUTCOME_FOUND;
}

enum outcome step_by_frame_pointer(const struct architecture *architecture, const struct stack_copy *stack,
                                   struct registers *registers)
{
    uint64_t address;
    struct frame_record record;
    if (register_get(registers, architecture->frame_pointer, &address) != OUTCOME_FOUND || address % WORD_SIZE ||
        address < registers->values[architecture->stack_pointer])
        return OUTCOME_INVALID;
    if (!stack_read_record(stack, address, &record))
        return OUTCOME_OUTSIDE_COPY;
    registers->known = 0;
    register_set(registers, architecture->frame_pointer, record.frame_pointer);
    register_set(registers, architecture->stack_pointer, address + sizeof record);
    registers->pc = record.return_address & architecture->address_mask;
    registers->is_interrupted = false;
    return OUTCOME_FOUND;
}
