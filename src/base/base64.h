/* Bytes as the text that HTTP and JSON carry them in (RFC 4648). */
#pragma once

#include "base/output.h"

void output_base64(struct output *out, const void *bytes, size_t size);
