/* The options that shape an annotation, for every command that can show one: -M, --objdump, --source and their like. */
#pragma once

#include "cli/options.h"
#include "view/annotate/style.h"

/* A zeroed one gives the defaults. */
struct annotate_settings {
    struct annotation_options options;
    struct annotation_style style;
};

/* -M, --objdump, --asm-raw, --source, --prefix, --prefix-strip and --percent-type. */
extern const struct option_spec annotate_options[];
