#include "events/probe/processor.h"

#include <elf.h>

#include "base/alloc.h"
#include "base/text.h"
#include "binary/register_numbers.h"

static const char *const x86_names[] = {"%ax", "%dx", "%cx",  "%bx",  "%si",  "%di",  "%bp",  "%sp",
                                        "%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15"};

static const char *const arm64_names[] = {"%x0",  "%x1",  "%x2",  "%x3",  "%x4",  "%x5",  "%x6",  "%x7",
                                          "%x8",  "%x9",  "%x10", "%x11", "%x12", "%x13", "%x14", "%x15",
                                          "%x16", "%x17", "%x18", "%x19", "%x20", "%x21", "%x22", "%x23",
                                          "%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%lr",  "%sp"};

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

static const char *arm64_register(const char *operand)
{
    uint64_t number;
    if (text_equals(operand, "sp"))
        return arm64_names[ARM64_SP];
    bool is_numbered = (*operand == 'x' || *operand == 'w') && text_to_u64(operand + 1, &number);
    return is_numbered && number < ARM64_SP ? arm64_names[number] : NULL;
}

static const uint8_t x86_arguments[] = {X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9};

static const struct probe_processor x86_64 = {
    .register_names = x86_names,
    .register_count = ARRAY_SIZE(x86_names),
    .register_of_operand = x86_register,
    .has_att_operands = true,
    .argument_registers = x86_arguments,
    .argument_count = ARRAY_SIZE(x86_arguments),
    .argument_mask = 0x3003c, /* cx, dx, si, di, r8, r9 */
    .result_mask = 1,         /* ax */
    .passes_result_address_first = true,
    .first_stack_argument = sizeof(uint64_t), /* past the return address */
    .relocation_of_64_bits = R_X86_64_64,
    .relocation_of_32_bits = R_X86_64_32,
};

static const uint8_t arm64_arguments[] = {0, 1, 2, 3, 4, 5, 6, 7};

static const struct probe_processor arm64 = {
    .register_names = arm64_names,
    .register_count = ARRAY_SIZE(arm64_names),
    .register_of_operand = arm64_register,
    .argument_registers = arm64_arguments,
    .argument_count = ARRAY_SIZE(arm64_arguments),
    .argument_mask = 0xff, /* x0 to x7 */
    .result_mask = 1,      /* x0 */
    .aligns_register_pairs = true,
    .instruction_size = 4,
    .relocation_of_64_bits = R_AARCH64_ABS64,
    .relocation_of_32_bits = R_AARCH64_ABS32,
};

const struct probe_processor *probe_processor(enum arch arch)
{
    static const struct probe_processor unknown = {0};
    return arch == ARCH_X86_64 ? &x86_64 : arch == ARCH_ARM64 ? &arm64 : &unknown;
}

const char *register_name(enum arch arch, uint64_t number)
{
    const struct probe_processor *processor = probe_processor(arch);
    return number < processor->register_count ? processor->register_names[number] : NULL;
}

const char *register_of_operand(enum arch arch, const char *operand)
{
    const struct probe_processor *processor = probe_processor(arch);
    return processor->register_of_operand ? processor->register_of_operand(operand) : NULL;
}

const char *register_of_argument(enum arch arch, unsigned index)
{
    const struct probe_processor *processor = probe_processor(arch);
    return index < processor->argument_count ? register_name(arch, processor->argument_registers[index]) : NULL;
}
