/* The walk from the sampled instruction to the root. */
#include "unwind/unwind.h"

#include <linux/perf_event.h>

#include "base/alloc.h"
#include "unwind/chain.h"
#include "unwind/rule_cache.h"
#include "unwind/sampled_registers.h"
#include "unwind/step.h"

enum {
    TRAIL_LENGTH = 64,
    PREFETCHED_TOP = 10 * CACHE_LINE
};

struct unwinder {
    uint32_t epoch;
    struct frame_places *places;
    uint64_t trail[TRAIL_LENGTH]; /* the stack pointers of the last walk's outermost frames, in no order */
    size_t trail_length;
    struct rule_cache rules;
};

struct walk {
    struct unwinder *unwinder;
    const struct unwind_input *input;
    const struct architecture *architecture;
    struct stack_copy stack;
    uint64_t sampled_frame_pointer;
    bool tracks_all_registers; /* slow, and so only after a rule has asked for one that was not tracked */
    bool lacked_register;
    uint64_t *addresses;
    size_t depth, capacity;
};

struct unwinder *unwinder_new(void)
{
    return xcalloc(1, sizeof(struct unwinder));
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rule_cache_free(&unwinder->rules);
    free(unwinder);
}

void unwinder_set_epoch(struct unwinder *unwinder, uint32_t epoch)
{
    if (UNLIKELY(unwinder->epoch != epoch))
        rule_cache_forget_spaces(&unwinder->rules);
    unwinder->epoch = epoch;
}

void unwinder_keep_places(struct unwinder *unwinder, struct frame_places *places)
{
    unwinder->places = places;
}

/* Each frame's place is known only once the one before it is read, so a walk would wait for memory at every frame.
 * But the outer frames mostly lie where they did a moment ago. */
void unwinder_expect(const struct unwinder *unwinder, const uint8_t *copy, size_t size, uint64_t address)
{
    for (size_t offset = 0; offset < min_u64(size, PREFETCHED_TOP); offset += CACHE_LINE)
        prefetch(copy + offset);
    for (size_t i = 0; i < unwinder->trail_length; i++) {
        uint64_t offset = unwinder->trail[i] - WORD_SIZE - address;
        prefetch(copy + (offset < size ? offset : 0));
    }
}

static struct location locate(const struct walk *walk, uint64_t pc, bool is_interrupted)
{
    return rule_cache_locate(&walk->unwinder->rules, walk->input, pc, is_interrupted);
}

static inline struct rule find_rule(const struct walk *walk, uint64_t pc, bool is_interrupted)
{
    return rule_cache_find(&walk->unwinder->rules, walk->input, pc, is_interrupted);
}

static bool callee_is_described(const struct walk *walk, uint64_t return_address)
{
    struct location call = locate(walk, return_address, false);
    return call.book && rulebook_callee_is_described(call.book, call.file_offset);
}

/* Why the caller that the callee's rule led to cannot be true. */
static inline enum truncation doubt_caller(const struct walk *walk, struct rule callee, struct rule caller, uint64_t pc)
{
    if (UNLIKELY(callee.kind == RULE_UNDESCRIBED || callee.is_inferred)) {
        /* If the call names a function with rules, the frame record is that function's, and it would be skipped. */
        if (!caller.may_follow_call ||
            (callee.kind == RULE_UNDESCRIBED && caller.follows_direct_call && callee_is_described(walk, pc)))
            return TRUNCATION_NO_RULES;
    }
    return UNLIKELY(caller.kind == RULE_UNMAPPED) ? TRUNCATION_BAD_FRAME : TRUNCATION_NONE;
}

static inline enum truncation add_caller(struct walk *walk, struct rule callee, struct rule caller, uint64_t pc,
                                         bool is_interrupted)
{
    enum truncation doubt = doubt_caller(walk, callee, caller, pc);
    if (UNLIKELY(doubt))
        return doubt;
    if (UNLIKELY(walk->depth == walk->capacity))
        return TRUNCATION_DEPTH;
    walk->addresses[walk->depth++] = pc - !(is_interrupted || caller.is_entry);
    return TRUNCATION_NONE;
}

/* Whether the frame pointer leads to this frame's own caller. */
static inline bool is_chained(struct rule rule)
{
    return rule.has_frame_record || rule.kind == RULE_UNDESCRIBED;
}

/* Each link of the chain holds only if the function that it leaves keeps a frame record. */
static enum truncation join_chain(struct walk *walk, struct rule rule, uint64_t record)
{
    struct chain chain =
        chain_from_record(walk->architecture, walk->input->sample, &walk->stack, walk->sampled_frame_pointer, record);
    for (size_t i = 0; i < chain.count; i++) {
        uint64_t pc = chain.return_addresses[i] & walk->architecture->address_mask;
        struct rule caller = find_rule(walk, pc, false);
        enum truncation truncation = add_caller(walk, rule, caller, pc, false);
        if (truncation || caller.kind == RULE_ROOT)
            return truncation;
        rule = caller;
        if (!is_chained(rule))
            break;
    }
    return TRUNCATION_STACK_COPY;
}

/* The address of the frame's record, if its rule saves the frame pointer and the return address as one. */
static bool find_frame_record(const struct architecture *architecture, struct rule rule,
                              const struct registers *registers, uint64_t *address)
{
    if (rule.kind == RULE_UNDESCRIBED)
        return register_get(registers, architecture->frame_pointer, address) == OUTCOME_FOUND;
    if ((rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP) || !rule.frame_pointer_offset ||
        rule.return_offset != rule.frame_pointer_offset + WORD_SIZE ||
        rule_cfa(architecture, rule, registers, address) != OUTCOME_FOUND)
        return false;
    *address += rule.frame_pointer_offset;
    return true;
}

/* Before Go 1.21, systemstack keeps no frame: the chain skips its caller, whose call is found in the code instead. */
static enum truncation leave_system_stack(struct walk *walk, struct rule rule, const struct registers *registers)
{
    uint64_t record, call_offset;
    if (walk->depth < 2 || register_get(registers, X86_RBP, &record) != OUTCOME_FOUND)
        return TRUNCATION_NO_RULES;
    struct location stack_switch = locate(walk, registers->pc, false);
    struct location closure = locate(walk, walk->addresses[walk->depth - 2], true);
    if (!closure.book || closure.book != stack_switch.book ||
        !rulebook_system_stack_call(closure.book, closure.file_offset, &call_offset))
        return TRUNCATION_NO_RULES;
    uint64_t pc = registers->pc + call_offset - stack_switch.file_offset;
    struct rule caller = find_rule(walk, pc, false);
    enum truncation truncation = add_caller(walk, rule, caller, pc, false);
    return truncation ? truncation : join_chain(walk, caller, record);
}

static enum truncation finish_after_failure(struct walk *walk, struct rule rule, const struct registers *registers,
                                            enum outcome outcome)
{
    if (rule.is_system_stack && !registers->is_interrupted)
        return leave_system_stack(walk, rule, registers);
    walk->lacked_register = outcome == OUTCOME_UNKNOWN_REGISTER;
    if (outcome != OUTCOME_OUTSIDE_COPY)
        return rule.kind == RULE_UNDESCRIBED || rule.is_inferred ? TRUNCATION_NO_RULES : TRUNCATION_BAD_FRAME;
    uint64_t record;
    if (!find_frame_record(walk->architecture, rule, registers, &record))
        return TRUNCATION_STACK_COPY;
    return join_chain(walk, rule, record);
}

static enum outcome step_slowly(const struct walk *walk, struct rule rule, struct registers *registers)
{
    if (rule.kind == RULE_SIGNAL_RETURN)
        return step_over_signal(walk->architecture, &walk->stack, registers);
    if (rule.kind == RULE_UNDESCRIBED)
        return step_by_frame_pointer(walk->architecture, &walk->stack, registers);
    struct location location = locate(walk, registers->pc, registers->is_interrupted);
    const struct cfi_row *row =
        location.book ? rulebook_row(location.book, location.file_offset, registers->is_interrupted) : NULL;
    return row ? step_by_row(walk->architecture, row, &walk->stack, registers) : OUTCOME_INVALID;
}

/* After a step that gave only a lower bound of the stack pointer, the caller's own frame record places it. */
static bool recover_stack_pointer(const struct architecture *architecture, struct rule rule,
                                  struct registers *registers)
{
    if (rule.kind != RULE_FROM_SP)
        return rule.kind != RULE_FULL_ROW && rule.kind != RULE_SIGNAL_RETURN;
    uint64_t *stack_pointer = &registers->values[architecture->stack_pointer];
    uint64_t lower_bound = *stack_pointer;
    *stack_pointer = registers->values[architecture->frame_pointer] - rule.frame_pointer_offset - rule.cfa_offset;
    return rule.has_frame_record && *stack_pointer >= lower_bound;
}

/* For a frame whose rule starts from a frame pointer that was not sampled, and that no callee has saved. */
static bool recover_frame_pointer(const struct walk *walk, struct rule rule, struct registers *registers)
{
    struct location location = locate(walk, registers->pc, registers->is_interrupted);
    uint64_t size;
    if (!location.book || !rule.has_frame_record || !rulebook_frame_size(location.book, location.file_offset, &size))
        return false;
    uint64_t address = registers->values[walk->architecture->stack_pointer] + size;
    struct frame_record record;
    if (!stack_read_record(&walk->stack, address, &record) ||
        !find_rule(walk, record.return_address & walk->architecture->address_mask, false).may_follow_call)
        return false;
    register_set(registers, walk->architecture->frame_pointer, address);
    return true;
}

/* `python -X perf` calls the evaluator from generated code whose frame is one word, and often no frame record.
 * Returns the rule for the walk's last frame, which has none of its own. */
static struct rule recognise_trampoline(const struct walk *walk, struct rule rule, const struct registers *registers)
{
    uint64_t stack_pointer = registers->values[walk->architecture->stack_pointer], frame_pointer, return_address;
    if (walk->architecture->has_link_register || registers->is_interrupted ||
        !stack_read(&walk->stack, stack_pointer + WORD_SIZE, &return_address))
        return rule;
    struct rule caller = find_rule(walk, return_address, false);
    if (!caller.may_follow_call || caller.kind == RULE_UNDESCRIBED)
        return rule;
    struct location callee = locate(walk, walk->addresses[walk->depth - 2], true);
    if (!callee.book || locate(walk, registers->pc, false).book ||
        !rulebook_evaluates_python(callee.book, callee.file_offset))
        return rule;
    bool is_record =
        register_get(registers, X86_RBP, &frame_pointer) == OUTCOME_FOUND && frame_pointer == stack_pointer;
    return (struct rule){RULE_FROM_SP,
                         .is_inferred = true,
                         .has_frame_record = is_record,
                         .cfa_offset = 2 * WORD_SIZE,
                         .return_offset = -WORD_SIZE,
                         .frame_pointer_offset = is_record ? -2 * WORD_SIZE : 0};
}

static inline void note_place(const struct walk *walk, uint64_t stack_pointer)
{
    struct unwinder *unwinder = walk->unwinder;
    unwinder->trail[(walk->depth - 1) % TRAIL_LENGTH] = stack_pointer;
    if (UNLIKELY(unwinder->places)) {
        unwinder->places->stack_pointers[walk->depth - 1] = stack_pointer;
        unwinder->places->count = walk->depth;
    }
    uint64_t ahead = stack_pointer - walk->stack.address + PREFETCHED_TOP;
    if (ahead < walk->stack.size && ahead >= CACHE_LINE) {
        prefetch(walk->stack.bytes + ahead - CACHE_LINE);
        prefetch(walk->stack.bytes + ahead);
    }
}

static enum truncation walk_to_root(struct walk *walk, struct registers registers)
{
    const struct architecture *architecture = walk->architecture;
    walk->addresses[0] = registers.pc;
    walk->depth = 1;
    struct rule rule = find_rule(walk, registers.pc, true);
    for (;;) {
        note_place(walk, registers.values[architecture->stack_pointer]);
        enum outcome outcome;
        if (LIKELY((rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP) && !walk->tracks_all_registers))
            outcome = step_by_offsets(architecture, rule, &walk->stack, &registers);
        else if (rule.kind == RULE_ROOT)
            return TRUNCATION_NONE;
        else if (rule.kind == RULE_NO_BINARY || rule.kind == RULE_UNMAPPED)
            return TRUNCATION_NO_BINARY;
        else
            outcome = step_slowly(walk, rule, &registers);
        if (UNLIKELY(outcome == OUTCOME_UNKNOWN_REGISTER) && rule.kind == RULE_FROM_FP &&
            recover_frame_pointer(walk, rule, &registers))
            outcome = step_by_offsets(architecture, rule, &walk->stack, &registers);
        if (UNLIKELY(outcome != OUTCOME_FOUND))
            return finish_after_failure(walk, rule, &registers, outcome);

        struct rule caller = find_rule(walk, registers.pc, registers.is_interrupted);
        enum truncation truncation = add_caller(walk, rule, caller, registers.pc, registers.is_interrupted);
        if (UNLIKELY(truncation))
            return truncation;
        if (UNLIKELY(rule.kind == RULE_UNDESCRIBED) && architecture->has_link_register &&
            !recover_stack_pointer(architecture, caller, &registers))
            return TRUNCATION_NO_RULES;
        if (UNLIKELY(walk->input->keeps_to_chain) && is_chained(rule) && !is_chained(caller) &&
            caller.kind != RULE_ROOT && !caller.is_system_stack)
            return TRUNCATION_CHAIN;
        rule = UNLIKELY(caller.kind == RULE_UNDESCRIBED) ? recognise_trampoline(walk, caller, &registers) : caller;
    }
}

struct unwind_result unwind(struct unwinder *unwinder, const struct unwind_input *input, uint64_t *addresses,
                            size_t capacity)
{
    const struct sample_fields *sample = input->sample;
    if (sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_NONE)
        return (struct unwind_result){0, TRUNCATION_NONE};
    if (!capacity)
        return (struct unwind_result){0, TRUNCATION_DEPTH};
    const struct architecture *architecture = find_architecture(input->arch);
    struct registers registers = {0};
    if (architecture)
        load_registers(architecture, &sample->user_registers, &registers);
    if (!registers.is_interrupted)
        return (struct unwind_result){0, TRUNCATION_UNSUPPORTED};

    struct walk walk = {.unwinder = unwinder,
                        .input = input,
                        .architecture = architecture,
                        .stack = {.bytes = sample->user_stack, .size = sample->user_stack_size},
                        .sampled_frame_pointer = registers.values[architecture->frame_pointer],
                        .addresses = addresses,
                        .capacity = capacity};
    if (sample->user_registers.abi != PERF_SAMPLE_REGS_ABI_64 ||
        register_get(&registers, architecture->stack_pointer, &walk.stack.address) != OUTCOME_FOUND) {
        addresses[0] = registers.pc;
        return (struct unwind_result){1, TRUNCATION_UNSUPPORTED};
    }
    enum truncation truncation = walk_to_root(&walk, registers);
    if (walk.lacked_register) {
        walk.tracks_all_registers = true;
        truncation = walk_to_root(&walk, registers);
    }
    unwinder->trail_length = min_u64(walk.depth, TRAIL_LENGTH);
    if (input->keeps_to_chain && truncation == TRUNCATION_STACK_COPY)
        truncation = TRUNCATION_CHAIN;
    return (struct unwind_result){walk.depth, truncation};
}

struct unwind_result unwind_check_chain(struct unwinder *unwinder, const struct unwind_input *input,
                                        const packed_u64 *chain, size_t size)
{
    const struct unwind_result passed = {size, TRUNCATION_NONE};
    const struct walk walk = {.unwinder = unwinder, .input = input, .architecture = find_architecture(input->arch)};
    if (!walk.architecture || !size)
        return passed;
    struct rule rule = find_rule(&walk, chain[0], true);
    for (size_t depth = 1;; depth++) {
        if (UNLIKELY(!is_chained(rule) || depth == size)) {
            if (rule.kind == RULE_NO_BINARY || rule.kind == RULE_UNMAPPED)
                return passed;
            return (struct unwind_result){depth, rule.kind == RULE_ROOT ? TRUNCATION_NONE : TRUNCATION_CHAIN};
        }
        uint64_t pc = chain[depth] & walk.architecture->address_mask;
        struct rule caller = find_rule(&walk, pc, false);
        if (UNLIKELY(doubt_caller(&walk, rule, caller, pc)))
            return (struct unwind_result){depth, TRUNCATION_CHAIN};
        rule = caller;
    }
}
