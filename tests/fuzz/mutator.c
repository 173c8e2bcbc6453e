/* libFuzzer often inserts or removes bytes. In a binary format that moves every offset, and the input is refused at its
 * header. So most changes to one are made in place, to what could be a field. */
#include <string.h>

#include "base/hash.h"

/* Weak, since a build without libFuzzer has none, and mutates nothing. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t limit);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t limit, unsigned seed);

static uint64_t roll(uint64_t *state, uint64_t sides)
{
    *state = hash_bytes(state, sizeof *state);
    return *state % sides;
}

static uint64_t changed(uint64_t value, size_t bits, uint64_t *state)
{
    switch (roll(state, 5)) {
    case 0:
        return roll(state, 4) - 2;
    case 1:
        return (UINT64_C(1) << (bits - 1)) - roll(state, 2);
    case 2:
        return value ^ UINT64_C(1) << roll(state, bits);
    case 3:
        return value + roll(state, 33) - 16;
    default:
        return roll(state, 256);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t limit, unsigned seed)
{
    uint64_t state = seed, value = 0;
    bool is_text = !memchr(bytes, 0, size);
    if (is_text || size < sizeof value || !roll(&state, 4))
        return LLVMFuzzerMutate(bytes, size, limit);
    size_t width = (size_t)1 << roll(&state, 4);
    uint8_t *field = bytes + roll(&state, size / width) * width;
    memcpy(&value, field, width);
    value = changed(value, 8 * width, &state);
    memcpy(field, &value, width);
    return size;
}
