/* The options that cut a recording into pieces: --switch-output and its like. */
#pragma once

#include "capture/scribe/rotation.h"
#include "cli/options.h"

/* For a struct rotation_options. */
extern const struct option_spec record_piece_options[];

/* After parsing. */
MUST_USE struct error *record_pieces_settle(struct rotation_options *options, bool quiet);
