/* Puts the lines of source between an annotation's instructions, from the binary's line tables. */
#pragma once

#include <sys/stat.h>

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

/* A copy that is fit for a line of an annotation. */
const char *source_printable(struct arena *arena, const char *text);

void source_add_note(struct annotation *annotation, const char *format, ...) PRINTF_LIKE(2, 3);

/* Where the options say that a recorded path lies. */
const char *source_relocated(struct arena *arena, const struct annotation_options *options, const char *path);

/* Why the file must not be read, or NULL, and then the status is its own. */
const char *source_problem(struct arena *arena, const char *path, struct stat *status);
