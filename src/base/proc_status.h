/* The text of /proc/PID/status. */
#pragma once

#include <stdlib.h>
#include <string.h>

#define LARGEST_STATUS (1 << 20)

/* The last number on the line with a label such as "\nUid:": there the user who owns new files, and of "\nNSpid:" the
 * innermost id. The status may be NULL. */
static inline long long proc_status_last_number(const char *status, const char *label, long long fallback)
{
    const char *line = status ? strstr(status, label) : NULL;
    const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
    return tab ? strtoll(tab, NULL, 10) : fallback;
}
