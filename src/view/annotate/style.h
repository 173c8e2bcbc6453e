/* How an annotation is shown, in text or on a screen. A zeroed one gives the defaults. */
#pragma once

#include "view/annotate/annotation.h"

struct annotation_style {
    enum percent_type percent_type;
    bool hides_source;
    bool shows_encoding;              /* --asm-raw */
    bool shows_samples, shows_period; /* in place of percentages */
    bool shows_locations;             /* FILE:LINE beside the instructions */
    bool shows_full_paths;
};
