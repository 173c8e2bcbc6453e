/* The formats that `export` writes. A new one is a line in formats.c, and its name here. */
#pragma once

#include "base/output.h"
#include "view/export/stacks.h"

#define EXPORT_FORMAT_NAMES "pprof, speedscope, firefox or folded"
#define EXPORT_FORMAT_WORDS "pprof speedscope firefox folded"

struct export_format {
    const char *name, *default_path;
    void (*write)(const struct stack_set *set, const char *title, struct output *out);
    struct stack_detail detail; /* that it can hold */
    bool is_binary, lacks_fractions;
};

/* NULL if there is none of that name. */
const struct export_format *export_format_find(const char *name);
