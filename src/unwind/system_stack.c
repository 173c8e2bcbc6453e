#include "unwind/system_stack.h"

#include "unwind/x86_64.h"

enum {
    FARTHEST_PARENT = 32 * 1024, /* a closure follows the function that makes it */
    LONGEST_PREPARATION = 48     /* instructions that fill the closure in */
};

/* Consumes `lea target(%rip), REGISTER`. */
static bool loads_address(struct cursor *code, uint64_t target)
{
    if ((cursor_u8(code) & 0xfb) != 0x48 || cursor_u8(code) != 0x8d || (cursor_u8(code) & 0xc7) != 0x05)
        return false;
    int32_t distance = (int32_t)cursor_u32(code);
    return code->origin + cursor_offset(code) + distance == target;
}

/* Consumes straight code up to and including its first call. */
static bool calls_system_stack(const struct binary *binary, struct cfi *cfi, struct cursor *code)
{
    enum flow flow = FLOW_NEXT;
    for (int i = 0; i < LONGEST_PREPARATION && flow == FLOW_NEXT; i++)
        flow = x86_64_decode(code).flow;
    uint64_t target;
    struct cfi_row row;
    return flow == FLOW_CALL &&
           x86_64_architecture.call_before(binary, code->origin + cursor_offset(code), &target) == CALL_DIRECT &&
           cfi_find_row(cfi, target, &row) && row.is_system_stack;
}

bool system_stack_find_call(struct binary *binary, struct cfi *cfi, uint64_t address, uint64_t *return_address)
{
    struct cfi_row row;
    if (!cfi_find_row(cfi, address, &row))
        return false;
    uint64_t closure = row.function_start;
    unsigned calls = 0;
    for (uint64_t place = closure - min_u64(closure, FARTHEST_PARENT); place < closure; place++) {
        struct cursor code = code_at(binary, place);
        if (loads_address(&code, closure) && calls_system_stack(binary, cfi, &code)) {
            *return_address = place + cursor_offset(&code);
            calls++;
        }
    }
    return calls == 1;
}
