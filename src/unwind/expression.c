#include "unwind/expression.h"

#include <dwarf.h>

#include "base/cursor.h"

enum {
    MOST_OPERANDS = 32,
    MOST_STEPS = 512
};

struct evaluation {
    struct cursor in;
    const struct registers *registers;
    const struct stack_copy *stack;
    enum outcome outcome;
    size_t count;
    uint64_t operands[MOST_OPERANDS];
};

static uint64_t fail(struct evaluation *evaluation, enum outcome outcome)
{
    if (evaluation->outcome == OUTCOME_FOUND)
        evaluation->outcome = outcome;
    return 0;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->count == MOST_OPERANDS)
        fail(evaluation, OUTCOME_INVALID);
    else
        evaluation->operands[evaluation->count++] = value;
}

static uint64_t pop(struct evaluation *evaluation)
{
    return evaluation->count ? evaluation->operands[--evaluation->count] : fail(evaluation, OUTCOME_INVALID);
}

static uint64_t peek(struct evaluation *evaluation, size_t depth)
{
    if (depth >= evaluation->count)
        return fail(evaluation, OUTCOME_INVALID);
    return evaluation->operands[evaluation->count - 1 - depth];
}

/* Moves the top operand below that many others. */
static void sink(struct evaluation *evaluation, size_t depth)
{
    if (depth >= evaluation->count) {
        fail(evaluation, OUTCOME_INVALID);
        return;
    }
    uint64_t *place = &evaluation->operands[evaluation->count - 1 - depth];
    uint64_t top = place[depth];
    memmove(place + 1, place, depth * sizeof *place);
    *place = top;
}

static uint64_t offset_register(struct evaluation *evaluation, uint64_t number)
{
    uint64_t value;
    if (register_get(evaluation->registers, number, &value) != OUTCOME_FOUND)
        return fail(evaluation, OUTCOME_UNKNOWN_REGISTER);
    return value + (uint64_t)cursor_sleb128(&evaluation->in);
}

static uint64_t dereference(struct evaluation *evaluation, unsigned size)
{
    uint64_t value;
    if (size < 1 || size > WORD_SIZE)
        return fail(evaluation, OUTCOME_INVALID);
    if (!stack_read(evaluation->stack, pop(evaluation), &value))
        return fail(evaluation, OUTCOME_OUTSIDE_COPY);
    return value & UINT64_MAX >> 8 * (WORD_SIZE - size);
}

static void branch(struct evaluation *evaluation, bool is_taken)
{
    int16_t distance = (int16_t)cursor_u16(&evaluation->in);
    if (is_taken)
        cursor_seek(&evaluation->in, cursor_offset(&evaluation->in) + distance);
}

static uint64_t combine(struct evaluation *evaluation, uint8_t opcode)
{
    uint64_t right = pop(evaluation);
    uint64_t left = pop(evaluation);
    switch (opcode) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (right == UINT64_MAX)
            return -left;
        return right ? (uint64_t)((int64_t)left / (int64_t)right) : fail(evaluation, OUTCOME_INVALID);
    case DW_OP_mod:
        return right ? left % right : fail(evaluation, OUTCOME_INVALID);
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (int64_t)left >> min_u64(right, 63);
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        return fail(evaluation, OUTCOME_INVALID);
    }
}

/* The value that an operation pushes. */
static uint64_t compute(struct evaluation *evaluation, uint8_t opcode)
{
    struct cursor *in = &evaluation->in;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return opcode - DW_OP_lit0;
    case DW_OP_breg0 ... DW_OP_breg31:
        return offset_register(evaluation, opcode - DW_OP_breg0);
    case DW_OP_bregx:
        return offset_register(evaluation, cursor_uleb128(in));
    case DW_OP_const1u:
        return cursor_u8(in);
    case DW_OP_const1s:
        return (int8_t)cursor_u8(in);
    case DW_OP_const2u:
        return cursor_u16(in);
    case DW_OP_const2s:
        return (int16_t)cursor_u16(in);
    case DW_OP_const4u:
        return cursor_u32(in);
    case DW_OP_const4s:
        return (int32_t)cursor_u32(in);
    case DW_OP_const8u:
    case DW_OP_const8s:
        return cursor_u64(in);
    case DW_OP_constu:
        return cursor_uleb128(in);
    case DW_OP_consts:
        return cursor_sleb128(in);
    case DW_OP_dup:
        return peek(evaluation, 0);
    case DW_OP_over:
        return peek(evaluation, 1);
    case DW_OP_pick:
        return peek(evaluation, cursor_u8(in));
    case DW_OP_deref:
        return dereference(evaluation, WORD_SIZE);
    case DW_OP_deref_size:
        return dereference(evaluation, cursor_u8(in));
    case DW_OP_abs:
        return (int64_t)peek(evaluation, 0) < 0 ? -pop(evaluation) : pop(evaluation);
    case DW_OP_neg:
        return -pop(evaluation);
    case DW_OP_not:
        return ~pop(evaluation);
    case DW_OP_plus_uconst:
        return pop(evaluation) + cursor_uleb128(in);
    default:
        return combine(evaluation, opcode);
    }
}

static void execute(struct evaluation *evaluation, uint8_t opcode)
{
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(evaluation);
        break;
    case DW_OP_swap:
        sink(evaluation, 1);
        break;
    case DW_OP_rot:
        sink(evaluation, 2);
        break;
    case DW_OP_skip:
        branch(evaluation, true);
        break;
    case DW_OP_bra:
        branch(evaluation, pop(evaluation) != 0);
        break;
    default:
        push(evaluation, compute(evaluation, opcode));
    }
}

enum outcome expression_evaluate(const struct cfi_rule *rule, const struct registers *registers,
                                 const struct stack_copy *stack, const uint64_t *cfa, uint64_t *result)
{
    struct evaluation evaluation = {
        .in = cursor_over(rule->expression, rule->expression_size), .registers = registers, .stack = stack};
    if (cfa)
        push(&evaluation, *cfa);
    for (int steps = 0; steps < MOST_STEPS && cursor_left(&evaluation.in) && evaluation.outcome == OUTCOME_FOUND;
         steps++)
        execute(&evaluation, cursor_u8(&evaluation.in));
    if (evaluation.in.failed || cursor_left(&evaluation.in))
        fail(&evaluation, OUTCOME_INVALID);
    *result = pop(&evaluation);
    return evaluation.outcome;
}
