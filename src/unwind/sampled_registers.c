#include "unwind/sampled_registers.h"

#include <linux/perf_event.h>

#include "unwind/unwind.h"

uint64_t unwind_register_mask(enum arch arch)
{
    const struct architecture *architecture = find_architecture(arch);
    return architecture ? architecture->sample_mask : 0;
}

uint64_t unwind_place_mask(enum arch arch)
{
    const struct architecture *architecture = find_architecture(arch);
    uint64_t mask = 0;
    for (uint64_t left = unwind_register_mask(arch); left; left &= left - 1) {
        uint8_t number = architecture->sample_registers[__builtin_ctzll(left)];
        if (number == architecture->stack_pointer || number == REGISTER_PC)
            mask |= left & -left;
    }
    return mask;
}

void load_registers(const struct architecture *architecture, const struct sample_registers *sampled,
                    struct registers *out)
{
    const packed_u64 *value = sampled->values;
    const uint8_t *numbers = architecture->sample_registers;
    uint64_t wanted = architecture->sample_mask;
    uint32_t known = 0;
    for (uint64_t left = sampled->mask; left; left &= left - 1, value++) {
        int bit = __builtin_ctzll(left);
        if (!(wanted >> bit & 1))
            continue;
        uint8_t number = numbers[bit];
        if (number == REGISTER_PC) {
            out->pc = *value;
            out->is_interrupted = true;
        } else {
            out->values[number] = *value;
            known |= register_bit(number);
        }
    }
    out->known = known;
}

uint64_t unwind_stack_pointer(enum arch arch, const struct sample_fields *sample)
{
    const struct architecture *architecture = find_architecture(arch);
    if (!architecture || sample->user_registers.abi != PERF_SAMPLE_REGS_ABI_64)
        return 0;
    struct registers registers = {0};
    load_registers(architecture, &sample->user_registers, &registers);
    return registers.values[architecture->stack_pointer];
}
