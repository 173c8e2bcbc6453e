/* Reads the function from end to end, since a jump through a table cannot be followed. Compilers set up a frame once,
 * and then move the stack pointer only for the arguments of a call, and to leave. */
#include "unwind/frame_size.h"

#include "unwind/infer.h"

enum {
    MOST_INSTRUCTIONS = 1 << 18,
    LARGEST_FRAME = 1 << 24
};

struct sweep {
    bool has_frame, is_in_body, is_variable;
    int64_t distance, body_distance;
    uint64_t last_growth; /* the address of that instruction */
};

static void apply(struct sweep *sweep, const struct instruction *instruction, uint64_t address)
{
    if (!sweep->has_frame) {
        sweep->has_frame = instruction->loads_frame_pointer;
        sweep->distance = instruction->frame_distance;
        return;
    }
    sweep->is_variable |= instruction->loses_stack_pointer;
    if (instruction->loads_stack_pointer)
        sweep->distance = -instruction->frame_distance;
    sweep->distance -= instruction->stack_change;
    if (instruction->stack_change < 0)
        sweep->last_growth = address;
    if (instruction->flow == FLOW_NEXT)
        return;
    if (!sweep->is_in_body) {
        /* A large frame may be made by a loop that touches each page. */
        sweep->is_variable |= instruction->flow == FLOW_BRANCH && instruction->target <= sweep->last_growth;
        sweep->body_distance = sweep->distance;
        sweep->is_in_body = true;
    }
    if (instruction->flow != FLOW_CALL && instruction->flow != FLOW_BRANCH)
        sweep->distance = sweep->body_distance;
}

static bool is_in_function(struct cfi *cfi, uint64_t start, uint64_t address)
{
    struct cfi_row row;
    return cfi_find_row(cfi, address, &row) && row.function_start == start;
}

bool frame_size_at(const struct architecture *architecture, const struct binary *binary, struct cfi *cfi,
                   uint64_t address, uint64_t *size)
{
    struct cfi_row row;
    if (!cfi_find_row(cfi, address, &row))
        return false;
    struct cursor code = code_at(binary, row.function_start);
    struct sweep sweep = {0};
    int64_t distance = -1;
    for (uint64_t at = code.origin, count = 0; count < MOST_INSTRUCTIONS && !sweep.is_variable; count++) {
        struct instruction instruction = architecture->decode(&code);
        uint64_t next = code.origin + cursor_offset(&code);
        if (code.failed || next == at)
            break;
        if (sweep.has_frame && address >= at && address < next)
            distance = sweep.distance;
        apply(&sweep, &instruction, at);
        at = next;
        if (at > address && instruction.flow != FLOW_NEXT && !is_in_function(cfi, row.function_start, at)) {
            *size = (uint64_t)distance;
            return !sweep.is_variable && *size < LARGEST_FRAME;
        }
    }
    return false;
}
