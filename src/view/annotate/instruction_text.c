#include "view/annotate/instruction_text.h"

#include <inttypes.h>

#include "base/output.h"
#include "base/text.h"

/* Puts a variable's name in place of "0x2e55(%rip)". */
static void write_data_operands(const struct instruction *instruction, struct output *text)
{
    const char *operands = instruction->operands, *base = strstr(operands, "(%rip)");
    if (!base || !instruction->target_name) {
        output_text(text, operands);
        if (instruction->target_name)
            output_printf(text, "  # %s", instruction->target_name);
        return;
    }
    const char *start = base;
    while (start > operands && !strchr(",*: ", start[-1]))
        start--;
    output_printf(text, "%.*s%s%s", (int)(start - operands), operands, instruction->target_name,
                  base + strlen("(%rip)"));
}

/* What an arm64 branch tests stays before its target. */
static void write_target(const struct annotation *annotation, const struct instruction *instruction,
                         struct output *text)
{
    const char *blank = strrchr(instruction->operands, ' ');
    output_bytes(text, instruction->operands, blank ? (size_t)(blank + 1 - instruction->operands) : 0);
    if (instruction->flow == FLOW_JUMP && annotation_holds(annotation, instruction->target))
        output_hex(text, instruction->target - annotation->start, 0);
    else if (instruction->target_name)
        output_text(text, instruction->target_name);
    else
        output_printf(text, "0x%" PRIx64, instruction->target);
}

const char *instruction_short_text(struct annotation *annotation, const struct instruction *instruction, int width)
{
    if (text_starts_with(instruction->mnemonic, "nop") || strstr(instruction->mnemonic, " nop"))
        return "nop";
    if (!*instruction->operands)
        return instruction->mnemonic;
    CLEANUP(output_free) struct output text = {0};
    output_printf(&text, "%-*s ", width, instruction->mnemonic);
    if (instruction->has_target)
        write_target(annotation, instruction, &text);
    else
        write_data_operands(instruction, &text);
    return arena_copy(&annotation->arena, text.data, text.size);
}

int instruction_mnemonic_width(const struct annotation *annotation)
{
    size_t width = 0;
    vec_foreach (instruction, &annotation->disassembly.instructions)
        width = max_u64(width, strcspn(instruction->mnemonic, " "));
    return (int)width;
}
