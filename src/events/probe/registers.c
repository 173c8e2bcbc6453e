#include "events/probe/registers.h"

#include "base/alloc.h"
#include "base/text.h"
#include "binary/register_numbers.h"

enum {
    ARM64_ARGUMENTS = 8
};

static const char *const x86_names[] = {"%ax", "%dx", "%cx",  "%bx",  "%si",  "%di",  "%bp",  "%sp",
                                        "%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15"};

static const char *const arm64_names[] = {"%x0",  "%x1",  "%x2",  "%x3",  "%x4",  "%x5",  "%x6",  "%x7",
                                          "%x8",  "%x9",  "%x10", "%x11", "%x12", "%x13", "%x14", "%x15",
                                          "%x16", "%x17", "%x18", "%x19", "%x20", "%x21", "%x22", "%x23",
                                          "%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%lr",  "%sp"};

const char *register_name(enum arch arch, uint64_t number)
{
    if (arch == ARCH_X86_64 && number < ARRAY_SIZE(x86_names))
        return x86_names[number];
    return arch == ARCH_ARM64 && number < ARRAY_SIZE(arm64_names) ? arm64_names[number] : NULL;
}

static const char *x86_register(const char *operand)
{
    for (size_t i = 0; i < ARRAY_SIZE(x86_names); i++) {
        const char *name = x86_names[i] + 1;
        AUTO_FREE char *spellings =
            i >= X86_R8 ? xasprintf(" %%%s %%%sd %%%sw %%%sb ", name, name, name, name)
                        : xasprintf(" %%r%s %%e%s %%%s %%%.*sl ", name, name, name, i < X86_RSI ? 1 : 2, name);
        AUTO_FREE char *word = xasprintf(" %s ", operand);
        if (strstr(spellings, word))
            return x86_names[i];
    }
    return NULL;
}

const char *register_of_operand(enum arch arch, const char *operand)
{
    uint64_t number;
    if (arch == ARCH_X86_64)
        return x86_register(operand);
    if (text_equals(operand, "sp"))
        return register_name(arch, ARM64_SP);
    bool is_numbered = (*operand == 'x' || *operand == 'w') && text_to_u64(operand + 1, &number);
    return is_numbered && number < ARM64_SP ? register_name(arch, number) : NULL;
}

const char *register_of_argument(enum arch arch, unsigned index)
{
    static const uint8_t x86_order[] = {X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9};
    if (arch == ARCH_X86_64)
        return index < ARRAY_SIZE(x86_order) ? x86_names[x86_order[index]] : NULL;
    return index < ARM64_ARGUMENTS ? register_name(arch, index) : NULL;
}
