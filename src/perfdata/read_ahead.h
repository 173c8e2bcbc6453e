/* Runs a cutter on a thread of its own, some megabytes ahead, so that reading a pipe and decompressing go on while
 * the blocks before are worked on. */
#pragma once

#include "perfdata/cutter.h"

struct read_ahead;

/* NULL if no thread can be had. Otherwise nobody else may touch the cutter before its last cut has been taken. */
struct read_ahead *read_ahead_start(struct cutter *cutter);

/* As cutter_next. After a failure it gives the end. */
MUST_USE struct error *read_ahead_next(struct read_ahead *ahead, struct cut *cut);

/* Does not wait for a pipe's writer. Accepts NULL. */
void read_ahead_stop(struct read_ahead *ahead);
