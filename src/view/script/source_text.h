/* The lines of source files, each file read once. A zeroed cache is empty. Not thread-safe. */
#pragma once

#include "base/map.h"

struct source_texts {
    struct map by_path;
};

/* The line, counting from one and free of control characters but tabs, or NULL. Files are told apart by the address
 * of their path, which must be interned. */
const char *source_texts_line(struct source_texts *texts, const char *path, uint32_t number);

void source_texts_free(struct source_texts *texts);
