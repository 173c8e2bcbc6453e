/* How a listing looks. */
#pragma once

#include "tui/annotate_listing.h"

/* All of the screen but the status line. Lines that hold `wanted` stand out. */
void listing_draw(struct listing *listing, struct terminal *terminal, const struct listing_style *style,
                  const char *wanted);

/* Follows a figure, so that heat shows without colour. */
char heat_mark(double percent);
