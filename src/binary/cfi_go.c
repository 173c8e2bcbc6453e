#include "binary/cfi_go.h"

#include "base/text.h"
#include "binary/register_numbers.h"

static struct cfi_rule saved_at(int64_t offset)
{
    return (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = offset};
}

static void describe_x86_64_frame(int64_t size, struct cfi_row *row)
{
    row->cfa = (struct cfi_rule){.kind = CFI_IS_REGISTER, .base = X86_RSP, .offset = size + WORD_SIZE};
    row->return_column = X86_RIP;
    row->registers[X86_RIP] = saved_at(-WORD_SIZE);
    if (size)
        row->registers[X86_RBP] = saved_at(-2 * (int64_t)WORD_SIZE);
}

static void describe_arm64_frame(int64_t size, struct cfi_row *row)
{
    row->cfa = (struct cfi_rule){.kind = CFI_IS_REGISTER, .base = ARM64_SP, .offset = size};
    row->return_column = ARM64_LR;
    if (size) {
        row->registers[ARM64_LR] = saved_at(-size);
        row->registers[ARM64_FP] = saved_at(-size - WORD_SIZE);
    }
}

/* mcall and morestack start the scheduler's stack afresh and never return. sigtramp does return. */
static bool is_root(const struct go_function *function)
{
    if (text_equals(function->name, "runtime.mcall") || text_equals(function->name, "runtime.morestack"))
        return true;
    return function->is_top_frame && !text_equals(function->name, "runtime.sigtramp");
}

/* A signal handler makes it seem that the interrupted instruction called these. */
static bool is_injected(const struct go_function *function)
{
    return text_equals(function->name, "runtime.asyncPreempt") || text_equals(function->name, "runtime.sigpanic");
}

bool cfi_go_row(const struct go_table *table, const struct go_function *function, enum arch arch, uint64_t address,
                struct cfi_row *out)
{
    uint32_t size;
    if (!go_frame_size(table, function, address, &size))
        return false;
    *out = (struct cfi_row){
        .function_start = function->start, .is_signal_frame = is_injected(function), .keeps_frame_record = size > 0};
    if (arch == ARCH_ARM64)
        describe_arm64_frame(size, out);
    else
        describe_x86_64_frame(size, out);
    out->is_system_stack = arch == ARCH_X86_64 && !size && text_equals(function->name, "runtime.systemstack");
    if (is_root(function))
        out->registers[out->return_column].kind = CFI_UNDEFINED;
    else if (function->writes_stack_pointer && size)
        return false;
    else if (function->writes_stack_pointer || (out->is_signal_frame && arch == ARCH_ARM64))
        out->cfa.kind = CFI_UNDEFINED;
    return true;
}
