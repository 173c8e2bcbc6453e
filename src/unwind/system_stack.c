#include "unwind/system_stack.h"

#include "binary/go_table.h"
#include "unwind/x86_64.h"

enum {
    LEA_OPCODE = 0x8d,
    FARTHEST_PARENT = 512 * 1024, /* both are in the runtime package */
    LONGEST_PREPARATION = 48      /* instructions that fill the closure in */
};

/* Consumes `lea PLACE(%rip), REGISTER`. A closure that captures nothing is named by a constant that points at it. */
static bool names_closure(const struct binary *binary, struct cursor *code, uint64_t closure)
{
    if ((cursor_u8(code) & 0xfb) != 0x48 || cursor_u8(code) != LEA_OPCODE || (cursor_u8(code) & 0xc7) != 0x05)
        return false;
    int32_t distance = (int32_t)cursor_u32(code);
    uint64_t place = code->origin + cursor_offset(code) + distance;
    return place == closure || code_matches(binary, place, &closure, sizeof closure);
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
    struct go_table table;
    struct go_function function;
    /* A function with a name of its own may be passed from anywhere. */
    if (!go_table_open(binary, &table) || !go_find_function(&table, address, &function) ||
        !strstr(function.name, ".func"))
        return false;
    uint64_t closure = function.start;
    unsigned calls = 0;
    struct cursor text = code_at(binary, max_u64(table.text_start, closure - min_u64(closure, FARTHEST_PARENT)));
    size_t size = min_u64(cursor_left(&text), 2 * (uint64_t)FARTHEST_PARENT);
    for (size_t i = 1; i < size; i++) {
        if (text.at[i] != LEA_OPCODE)
            continue;
        struct cursor code = code_at(binary, text.origin + i - 1);
        if (names_closure(binary, &code, closure) && calls_system_stack(binary, cfi, &code)) {
            *return_address = code.origin + cursor_offset(&code);
            calls++;
        }
    }
    return calls == 1;
}
