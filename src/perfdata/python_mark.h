/* The KSYMBOL record that names a line of a Python function. perf reads the name, `function (file.py:LINE)`, and
 * skips what follows it, which is for sear. docs/file-format.md has the layout. */
#pragma once

#include "perfdata/encode.h"

struct python_place {
    const char *function, *path;
    uint32_t first_line; /* of the function */
    uint32_t line;       /* 0 if unknown */
    uint64_t digest;     /* python_source_digest of the file as it was recorded; 0 if unknown */
};

void encode_python_mark(struct output *out, uint64_t address, const struct python_place *place,
                        const struct trailer *trailer);

/* False if the symbol is no such mark. The strings are the record's. */
bool decode_python_mark(const struct ksymbol_record *symbol, struct python_place *out);

/* `function (file.py:LINE)`, or `function (file.py)` for line 0, for the caller to free. */
char *python_frame_name(const char *function, const char *path, uint32_t line);

/* A larger source file has no digest, and is not shown. */
#define PYTHON_SOURCE_LIMIT ((size_t)16 << 20)

/* Never 0. */
uint64_t python_source_digest(const void *content, size_t size);
