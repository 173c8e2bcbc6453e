/* An annotation as text, in either of perf's layouts. */
#pragma once

#include "base/output.h"
#include "view/annotate/hot_list.h"
#include "view/annotate/style.h"

struct annotation_printer {
    const struct annotation_style *style;
    bool is_compact; /* --stdio2: offsets, arrows and short operands, as on screen */
    bool is_colored;
    struct output *out;
};

void annotation_print(const struct annotation_printer *printer, const struct annotation *annotation,
                      const struct hot_section *section);
