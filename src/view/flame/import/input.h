/* Opens what may be a recording, a pprof file or a text, compressed or not, and tells which it is. */
#pragma once

#include "view/flame/import/decoder.h"

struct flame_input {
    char *name; /* for messages, with its quotes */
    bool is_text, is_pprof;
    struct stream *recording; /* for reader_options.opened; NULL where the reader can open the path itself */
    struct decoder *decoder;
    int fd;
};

/* "-" is standard input. What cannot be opened and what is not text counts as a recording, so that the reader says
 * what is wrong with it. The input must be closed even after a failure, and after the reader. */
MUST_USE struct error *flame_input_open(struct flame_input *input, const char *path);

/* Accepts a zeroed one. Fit for CLEANUP(flame_input_close). */
void flame_input_close(struct flame_input *input);
