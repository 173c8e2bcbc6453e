/* The fields that show the processor's registers. */
#include "view/script/line.h"

enum {
    NAME_WIDTH = 5
};

static void write_registers(const struct line *line, const struct sample_registers *registers)
{
    if (!registers->abi)
        return;
    output_text(line->out, " ABI:");
    output_unsigned(line->out, registers->abi, 0);
    output_char(line->out, ' ');
    const packed_u64 *value = registers->values;
    for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
        output_padded(line->out, line->layout->registers.by_bit[__builtin_ctzll(mask)], NAME_WIDTH);
        output_text(line->out, ":0x");
        output_hex(line->out, *value++, 0);
        output_char(line->out, ' ');
    }
}

void print_interrupt_registers(const struct line *line)
{
    write_registers(line, &line->fields->interrupt_registers);
}

void print_user_registers(const struct line *line)
{
    write_registers(line, &line->fields->user_registers);
}
