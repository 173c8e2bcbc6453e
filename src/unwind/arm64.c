#include "unwind/infer.h"

enum {
    X17 = 17, /* what the stubs of a PLT jump through */
    INSTRUCTION_SIZE = 4,
    LONGEST_PROLOGUE_SEARCH = 16384,
    SIGNAL_CONTEXT_OFFSET = 128 + 176 + 8 /* past the siginfo, the head of the ucontext, and the fault address */
};

/* Samples and signal frames have the same order. */
static const uint8_t registers[] = {0,  1,  2,  3,  4,  5,  6,  7,        8,        9,        10,
                                    11, 12, 13, 14, 15, 16, 17, 18,       19,       20,       21,
                                    22, 23, 24, 25, 26, 27, 28, ARM64_FP, ARM64_LR, ARM64_SP, REGISTER_PC};

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static struct instruction transfer_control(enum flow flow, uint64_t address, int32_t instructions)
{
    return (struct instruction){.flow = flow, .target = address + (int64_t)instructions * INSTRUCTION_SIZE};
}

static void set_effect(struct instruction *instruction, uint32_t number, enum transfer transfer, int32_t offset)
{
    if (number == ARM64_FP)
        instruction->frame_pointer = (struct register_effect){transfer, offset};
    else if (number == ARM64_LR)
        instruction->link_register = (struct register_effect){transfer, offset};
}

static struct instruction decode_branch(uint32_t word, uint64_t address)
{
    if (field(word, 26, 6) == 0x05) /* b */
        return transfer_control(FLOW_JUMP, address, signed_field(word, 0, 26));
    if (field(word, 26, 6) == 0x25) /* bl */
        return transfer_control(FLOW_CALL, address, signed_field(word, 0, 26));
    if ((word & 0xfefff000) == 0xd63f0000) /* blr and its signed forms */
        return (struct instruction){.flow = FLOW_CALL};
    if (field(word, 24, 8) == 0x54 || field(word, 25, 6) == 0x1a) /* b.cond, cbz, cbnz */
        return transfer_control(FLOW_BRANCH, address, signed_field(word, 5, 19));
    if (field(word, 25, 6) == 0x1b) /* tbz, tbnz */
        return transfer_control(FLOW_BRANCH, address, signed_field(word, 5, 14));
    if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) /* ret, retaa, retab */
        return (struct instruction){.flow = FLOW_RETURN};
    if (word == (0xd61f0000 | X17 << 5))
        return (struct instruction){.flow = FLOW_STUB};
    bool goes_on = field(word, 24, 8) == 0xd5 || (word & 0xffe0001f) == 0xd4000001; /* hints and the like, svc */
    return (struct instruction){.flow = goes_on ? FLOW_NEXT : FLOW_UNKNOWN};
}

/* add and sub with a constant. */
static struct instruction decode_sum(uint32_t word)
{
    struct instruction result = {.flow = FLOW_NEXT};
    uint32_t target = field(word, 0, 5), source = field(word, 5, 5);
    int32_t size = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));
    result.frame_distance = field(word, 30, 1) ? -size : size;
    if (target == ARM64_SP && source == ARM64_SP)
        result.stack_change = result.frame_distance;
    else if (target == ARM64_SP && source == ARM64_FP)
        result.loads_stack_pointer = true;
    else if (target == ARM64_SP)
        result.loses_stack_pointer = true;
    else if (target == ARM64_FP && source == ARM64_SP)
        result.loads_frame_pointer = true;
    else
        set_effect(&result, target, TRANSFER_OVERWRITE, 0);
    return result;
}

/* Loads and stores of one register or a pair. */
static struct instruction decode_memory(uint32_t word)
{
    enum {
        POST_INDEX = 1,
        PRE_INDEX = 3
    };
    struct instruction result = {.flow = FLOW_NEXT};
    bool is_pair = field(word, 27, 3) == 5, is_single = field(word, 27, 3) == 7;
    bool is_vector = field(word, 26, 1), is_load = field(word, 22, 1);
    bool is_scaled = is_single && field(word, 24, 1);
    if (field(word, 5, 5) != ARM64_SP || !(is_pair || is_scaled || (is_single && !field(word, 21, 1))))
        return result;
    int32_t offset = signed_field(word, 12, 9);
    if (is_pair)
        offset = signed_field(word, 15, 7) * (4 << (is_vector ? field(word, 30, 2) : field(word, 31, 1)));
    else if (is_scaled)
        offset = (int32_t)(field(word, 10, 12) << field(word, 30, 2));
    uint32_t mode = is_scaled ? 0 : field(word, is_pair ? 23 : 10, 2);
    if (mode == POST_INDEX || mode == PRE_INDEX)
        result.stack_change = offset;
    if (is_vector)
        return result;
    int32_t place = mode == POST_INDEX ? 0 : offset;
    set_effect(&result, field(word, 0, 5), is_load ? TRANSFER_LOAD : TRANSFER_STORE, place);
    if (is_pair)
        set_effect(&result, field(word, 10, 5), is_load ? TRANSFER_LOAD : TRANSFER_STORE, place + WORD_SIZE);
    return result;
}

static struct instruction decode(struct cursor *code)
{
    uint64_t address = code->origin + cursor_offset(code);
    uint32_t word = cursor_u32(code);
    if (field(word, 26, 3) == 5)
        return decode_branch(word, address);
    if ((word & 0xbf800000) == 0x91000000)
        return decode_sum(word);
    if (field(word, 27, 1) && !field(word, 25, 1))
        return decode_memory(word);
    struct instruction result = {.flow = field(word, 16, 16) ? FLOW_NEXT : FLOW_UNKNOWN};
    if (field(word, 26, 3) == 4 || field(word, 25, 3) == 5) /* other integer arithmetic */
        set_effect(&result, field(word, 0, 5), TRANSFER_OVERWRITE, 0);
    /* add and sub with a register, and with a mask, addvl */
    result.loses_stack_pointer =
        (word & 0xbfe0001f) == 0x8b20001f || (word & 0xff80001f) == 0x9200001f || (word & 0xffa0f81f) == 0x0420501f;
    return result;
}

static bool is_signal_return(const struct binary *binary, uint64_t address)
{
    /* mov x8, #__NR_rt_sigreturn; svc #0 */
    static const uint8_t code[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};
    return code_matches(binary, address, code, sizeof code) ||
           code_matches(binary, address - INSTRUCTION_SIZE, code, sizeof code);
}

static enum call_kind call_before(const struct binary *binary, uint64_t return_address, uint64_t *target)
{
    uint64_t address = return_address - INSTRUCTION_SIZE;
    struct cursor code = code_at(binary, address);
    uint32_t word = cursor_u32(&code);
    if (address % INSTRUCTION_SIZE || decode_branch(word, address).flow != FLOW_CALL)
        return CALL_NONE;
    *target = address + (int64_t)signed_field(word, 0, 26) * INSTRUCTION_SIZE;
    return field(word, 26, 6) == 0x25 ? CALL_DIRECT : CALL_INDIRECT;
}

static bool sets_frame_pointer(const struct binary *binary, uint64_t function_start, uint64_t address)
{
    struct cursor code = code_at(binary, function_start);
    uint64_t size = min_u64(address - function_start, LONGEST_PROLOGUE_SEARCH);
    while (cursor_left(&code) && cursor_offset(&code) < size)
        if (decode(&code).loads_frame_pointer)
            return true;
    return false;
}

const struct architecture arm64_architecture = {
    .arch = ARCH_ARM64,
    .stack_pointer = ARM64_SP,
    .frame_pointer = ARM64_FP,
    .return_column = ARM64_LR,
    .has_link_register = true,
    .callee_saved = 0x3ff80000, /* x19 to x29 */
    .address_mask = (UINT64_C(1) << 48) - 1,
    .sample_mask = (UINT64_C(1) << ARRAY_SIZE(registers)) - 1,
    .sample_registers = registers,
    .signal_registers = registers,
    .signal_register_count = ARRAY_SIZE(registers),
    .signal_context_offset = SIGNAL_CONTEXT_OFFSET,
    .is_signal_return = is_signal_return,
    .call_before = call_before,
    .sets_frame_pointer = sets_frame_pointer,
    .decode = decode,
};
