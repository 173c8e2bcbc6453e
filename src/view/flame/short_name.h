/* A name for a frame that is too narrow for all of it. web/flame.js does the same for the zoomed picture. */
#pragma once

#include "base/output.h"

/* Appends the name. If it has more than `room` characters, template arguments become an ellipsis, and then leading
 * namespaces do, until it fits or none is left. */
void short_name_write(struct output *out, const char *name, size_t room);
