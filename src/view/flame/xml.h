/* Any bytes as the text of an XML element or attribute. */
#pragma once

#include "base/output.h"

/* Escapes markup, and replaces with U+FFFD what is not UTF-8, what XML forbids, and every control character,
 * newlines too. A text of more than `limit` characters is cut to that many, of which the last is an ellipsis. */
void xml_write_text(struct output *out, const char *bytes, size_t size, size_t limit);
