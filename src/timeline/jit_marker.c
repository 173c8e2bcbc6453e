#include "timeline/jit_marker.h"

#include <stdlib.h>

#include "base/text.h"

bool jitdump_is_marker(const char *path, int32_t *pid)
{
    const char *name = text_base_name(path);
    if (!text_starts_with(name, "jit-"))
        return false;
    const char *number = name + strlen("jit-");
    size_t digits = strspn(number, "0123456789");
    if (!digits || digits > 9 ||
        !(text_equals(number + digits, ".dump") || text_equals(number + digits, ".dump (deleted)")))
        return false;
    if (pid)
        *pid = (int32_t)strtol(number, NULL, 10);
    return true;
}
