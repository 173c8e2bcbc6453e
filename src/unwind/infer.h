/* Rules for code that has no unwind data, from what its instructions do to the stack. */
#pragma once

#include "unwind/architecture.h"

enum flow {
    FLOW_UNKNOWN, /* a trap, a computed jump, or no instruction at all */
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to the target or the next instruction */
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_STUB /* to another function, through the table of a dynamic linker */
};

enum transfer {
    TRANSFER_NONE,
    TRANSFER_LOAD,
    TRANSFER_STORE,
    TRANSFER_OVERWRITE
};

/* What becomes of a register. The offset is from the stack pointer before `stack_change`. */
struct register_effect {
    enum transfer transfer;
    int32_t offset;
};

/* The effects of an instruction, in the order in which they apply. */
struct instruction {
    bool loses_stack_pointer; /* it gets a value that cannot be followed */
    bool loads_stack_pointer; /* sp = fp + frame_distance */
    bool loads_frame_pointer; /* fp = sp + frame_distance */
    int32_t frame_distance;
    struct register_effect frame_pointer, link_register;
    int64_t stack_change;
    enum flow flow;
    uint64_t target;
};

/* A place in a binary, by its own addresses. */
struct site {
    uint64_t pc;
    uint64_t instruction; /* within the call, for a return address */
    bool is_interrupted;
};

/* Follows the code from there to a return, or else from its function's entry to there. False if neither tells.
 * The CFA is undefined where they tell only that the frame pointer is not this function's. */
bool infer_row(const struct architecture *architecture, struct binary *binary, struct cfi *cfi, const struct site *site,
               struct cfi_row *out);

/* Whether the code can be followed from there to a return. */
bool infer_returns(const struct architecture *architecture, struct binary *binary, struct cfi *cfi,
                   const struct site *site);

/* Whether the code at that address only passes a call on to another binary. */
bool infer_is_stub(const struct architecture *architecture, const struct binary *binary, uint64_t address);
