/* Prints the annotations of a list of functions, and says what stands in the way of some. */
#pragma once

#include "view/annotate/print.h"

struct annotate_text_request {
    struct profile *profile;
    const struct hot_function *functions;
    size_t count;
    const struct annotation_options *options;
    struct annotation_printer printer;
    bool is_quiet;
    bool skips_missing; /* functions whose code cannot be had are passed over in silence */
};

/* It fails if there is no objdump, or if none of the functions can be annotated. */
MUST_USE struct error *annotate_text_print(const struct annotate_text_request *request);
