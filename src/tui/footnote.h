/* Text that must be read whole, though it may be longer than a line. */
#pragma once

#include "tui/terminal.h"

/* Draws it on the last lines of the area, a third of them at most, and takes those lines from the area. */
void footnote_draw(struct terminal *terminal, struct area *area, enum style style, const char *text);
