/* For a command that reads its recording twice. */
#pragma once

#include "base/error.h"

/* Reads standard input to its end, unless it is a file, and puts a file in memory with those bytes in its place. */
MUST_USE struct error *input_spool(void);
