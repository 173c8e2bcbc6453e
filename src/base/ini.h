/* Text in the syntax of git's and perf's configuration files:
 *
 *     [section]  or  [section "subsection"]
 *         name = value   # or ; starts a comment
 *
 * A value may have quoted parts, the escapes \" \\ \n \t \b, and a backslash that continues it on the next line. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct ini_variable {
    const char *name; /* "section.name", in lower case but for a quoted subsection */
    const char *value;
    unsigned line;
    size_t value_start, value_end; /* in the text */
};

struct ini_section {
    const char *name;
    size_t end; /* in the text, of its last line that is not blank or a comment, before the line break */
};

struct ini_fault {
    unsigned line;
    const char *text;   /* of that line */
    const char *reason; /* why it was left out */
};

struct ini {
    VEC(struct ini_variable) variables;
    VEC(struct ini_section) sections;
    VEC(struct ini_fault) faults;
    struct arena arena;
};

/* Takes any line breaks, and a byte-order mark. A line that makes no sense costs only itself. */
struct ini ini_parse(const char *text);

/* Fit for CLEANUP(ini_free). */
void ini_free(struct ini *ini);

/* Whether a file can have a variable called that. */
bool ini_is_name(const char *name);

/* The text with that variable set and all else as it was, for the caller to free. The name must be valid. */
NEVER_NULL char *ini_set(const char *text, const char *name, const char *value);
