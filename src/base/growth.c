#include "base/growth.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"

#define VARIABLE "SEAR_UNPACK_MB"

enum {
    ALLOWANCE = 128 << 20,
    TOTAL_FACTOR = 4096, /* copies of a stack that never changes reach about half of this */
    HELD_FACTOR = 256,
    SECTION_ALLOWANCE = 16 << 20,
    SECTION_FACTOR = 64
};

static uint64_t raised(uint64_t limit)
{
    const char *text = getenv(VARIABLE);
    uint64_t megabytes;
    return text && text_to_u64(text, &megabytes) ? max_u64(limit, min_u64(megabytes, UINT32_MAX) << 20) : limit;
}

static struct error *check_factor(uint64_t size, uint64_t stored, unsigned factor)
{
    if (size <= ALLOWANCE || size <= raised(ALLOWANCE + stored * factor))
        return NULL;
    return error_hint(
        error_new("it unpacks to more than the limit of %d MiB plus %u times its size", ALLOWANCE >> 20, factor),
        "If you trust it, set " VARIABLE " to the megabytes that it may take.");
}

struct error *growth_check_total(uint64_t total, uint64_t stored)
{
    return check_factor(total, stored, TOTAL_FACTOR);
}

static uint64_t usable_memory(void)
{
    struct rlimit space = {RLIM_INFINITY}, data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return min_u64((uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize(), min_u64(space.rlim_cur, data.rlim_cur));
}

struct error *growth_check_held(uint64_t held, uint64_t stored)
{
    if (held <= ALLOWANCE)
        return NULL;
    uint64_t limit = raised(usable_memory() / 2);
    if (held > limit)
        return error_hint(
            error_new("it would have to be kept in memory, past the limit of %" PRIu64 " MiB", limit >> 20),
            "Save it as an uncompressed file and name that with -i, or set " VARIABLE " to more.");
    return check_factor(held, stored, HELD_FACTOR);
}

uint64_t growth_limit_of_section(uint64_t stored)
{
    return raised(SECTION_ALLOWANCE + stored * SECTION_FACTOR);
}
