/* Manual pages, made from the commands' tables. */
#pragma once

#include "base/error.h"

/* Writes sear.1, and sear-COMMAND.1 for each command. Makes the folder if need be. */
MUST_USE struct error *manual_write(const char *folder);
