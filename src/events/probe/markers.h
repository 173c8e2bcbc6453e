/* The arguments of an SDT marker. */
#pragma once

#include "events/probe/fetch.h"
#include "events/probe/image.h"

/* Consumes one operand of a marker's arguments, and gives the kernel's syntax for it: NULL if there is none. */
const char *marker_take_argument(const struct fetch_context *context, const struct probe_image *image,
                                 const char **arguments);
