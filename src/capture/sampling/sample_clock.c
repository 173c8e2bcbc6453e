#include "capture/sampling/sample_clock.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"

#define OFFSETS_LIMIT 4096

int64_t sample_clock_namespace_offset(struct sample_clock clock)
{
    clockid_t id = sample_clock_id(clock);
    if (id == CLOCK_REALTIME || id == CLOCK_TAI)
        return 0;
    AUTO_FREE char *offsets = NULL;
    CLEANUP(error_freep) struct error *error = file_read("/proc/self/timens_offsets", OFFSETS_LIMIT, &offsets, NULL);
    const char *name = id == CLOCK_BOOTTIME ? "boottime" : "monotonic";
    char *line = error ? NULL : strstr(offsets, name);
    if (!line)
        return 0;
    int64_t seconds = strtoll(line + strlen(name), &line, 10);
    return seconds * SECOND + strtoll(line, NULL, 10);
}
