#include "base/base64.h"

void output_base64(struct output *out, const void *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t done = 0; done < size; done += 3) {
        uint8_t three[3] = {0};
        size_t count = min_u64(size - done, sizeof three);
        memcpy(three, (const uint8_t *)bytes + done, count);
        uint32_t bits = (uint32_t)three[0] << 16 | (uint32_t)three[1] << 8 | three[2];
        for (size_t i = 0; i <= count; i++)
            output_char(out, digits[bits >> (18 - 6 * i) & 63]);
        output_repeat(out, '=', (long)(sizeof three - count));
    }
}
