/* A shared library that computes CRC-32. See docs/tasks/shared-library.md. */
#include "checksum.h"

static __attribute__((noinline)) void fill_table(uint32_t *table)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 0; bit < 8; bit++)
            value = value >> 1 ^ (value & 1) * 0xedb88320;
        table[byte] = value;
    }
}

uint32_t checksum(const void *bytes, size_t size)
{
    uint32_t table[256], sum = UINT32_MAX;
    fill_table(table);
    for (size_t i = 0; i < size; i++)
        sum = sum >> 8 ^ table[(sum ^ ((const uint8_t *)bytes)[i]) & 255];
    return ~sum;
}
