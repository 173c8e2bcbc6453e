/* Finds the symbols of the kernel, or of a module of it. */
#pragma once

#include "events/probe/image.h"

/* From the options' vmlinux, from an installed file that has debug information, or else from the running kernel.
 * `module` may be NULL. */
MUST_USE struct error *kernel_image_open(struct probe_image *image, const char *module,
                                         const struct search_options *options);
