/* Tries a call in a copy of the process, for a library that hostile input can crash or hang. */
#pragma once

#include <stdbool.h>

/* Whether the attempt returned true within a second of CPU time. Nothing that it does or prints is kept. */
bool trial_succeeds(bool (*attempt)(const void *context), const void *context);
