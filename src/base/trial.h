/* Tries a call in a copy of the process, for a library that hostile input can crash or hang. */
#pragma once

#include "base/macros.h"

/* Whether the attempt returned, within a second of CPU time. Only then is *result what the attempt made of it.
 * Nothing else that it does or prints is kept. */
bool trial_run(void (*attempt)(const void *context, void *result), const void *context, void *result, size_t size);
