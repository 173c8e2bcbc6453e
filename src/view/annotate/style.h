/* How an annotation is shown, in text or on a screen. A zeroed one gives the defaults. */
#pragma once

#include "base/text.h"
#include "view/annotate/annotation.h"

struct annotation_style {
    enum percent_type percent_type;
    bool hides_source;
    bool shows_encoding;              /* --asm-raw */
    bool shows_samples, shows_period; /* in place of percentages */
    bool shows_locations;             /* FILE:LINE beside the instructions */
    bool shows_full_paths;
};

static inline const char *annotation_figure_title(const struct annotation_style *style)
{
    return style->shows_period ? "Period" : style->shows_samples ? "Samples" : "Percent";
}

static inline const char *annotation_shown_path(const struct annotation_style *style, const char *path)
{
    return style->shows_full_paths ? path : text_base_name(path);
}
