/* Puts the lines of source between an annotation's instructions, from the binary's line tables. */
#pragma once

#include "base/intern.h"
#include "view/annotate/annotation.h"
#include "view/script/source_text.h"

/* Start it as {annotation, options}. */
struct source_weaver {
    struct annotation *annotation;
    const struct annotation_options *options;

    /* Private. */
    struct intern_table paths;     /* as the binary has them */
    VEC(struct source_file) files; /* by the number of the path */
    struct source_texts texts;
    struct source_scope shown; /* the last place that was added */
};

/* Adds the lines that go before an instruction, and gives the instruction its file and line. */
void source_weaver_introduce(struct source_weaver *weaver, struct annotation_line *instruction);

/* Adds the notes on source that is absent or has changed, and frees the weaver. */
void source_weaver_finish(struct source_weaver *weaver);
