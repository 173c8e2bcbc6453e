#include "base/decimal.h"

#include <math.h>

void decimal_write(struct output *out, double value, int width, int decimals)
{
    static const uint64_t scales[] = {1, 10, 100, 1000};
    const double largest = 1e9, doubt = 1e-6;
    uint64_t scale = scales[decimals];
    double scaled = value * (double)scale;
    /* Near a tie, the error of that product could decide the last digit. */
    if (signbit(scaled) || !(scaled < largest) || fabs(scaled - (double)(uint64_t)scaled - 0.5) < doubt) {
        output_printf(out, "%*.*f", width, decimals, value);
        return;
    }
    uint64_t rounded = (uint64_t)(scaled + 0.5);
    output_unsigned(out, rounded / scale, width > decimals ? width - decimals - 1 : 0);
    output_char(out, '.');
    output_zero_padded(out, rounded % scale, decimals);
}
