#include "base/quantity.h"

#include "base/alloc.h"
#include "base/text.h"

static bool parse(const char *text, const char *units, const uint64_t *factors, uint64_t *value)
{
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] && !text[digits + 1] ? strchr(units, text[digits]) : NULL;
    AUTO_FREE char *number = xstrndup(text, digits);
    return unit && text_to_u64(number, value) && !__builtin_mul_overflow(*value, factors[unit - units], value);
}

bool quantity_seconds(const char *text, uint64_t *seconds)
{
    static const uint64_t factors[] = {1, 60, 3600, 86400};
    return parse(text_equals(text, "0") ? "0s" : text, "smhd", factors, seconds) && *seconds <= UINT32_MAX;
}

bool quantity_bytes(const char *text, uint64_t *bytes)
{
    static const uint64_t factors[] = {1, 1 << 10, 1 << 20, 1 << 30};
    return parse(text, "BKMG", factors, bytes);
}
