/* The lines of records that are not samples. Private to this folder. */
#pragma once

#include "profile/render.h"
#include "view/script/line.h"

bool sideband_is_shown(const struct script_options *options, const struct other_record *other,
                       const struct profile *profile);

/* The record belongs to an event, and `line` has that event's layout. */
void sideband_print(struct line line, const struct other_record *other);
