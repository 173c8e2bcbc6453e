/* Matching the names of functions, and making names that tracefs accepts. */
#pragma once

#include "base/alloc.h"

#define MARKER_PREFIX "sdt_"

/* `name` is a symbol's, demangled. The pattern is that name or a glob for it, and may leave out the parameters,
 * the arguments of templates, the return type, a version, and the suffix of a clone such as ".isra.0".
 * A part that was split off a function (".cold", ".part.0") has no entry, and matches only its whole name. */
bool function_name_matches(const char *pattern, const char *name);

/* The name without all that a pattern may leave out, and with words for the signs of an operator or a destructor,
 * which an event's name would lose. The caller frees it. */
NEVER_NULL char *function_name_in_words(const char *name);

bool function_is_fragment(const char *name);

/* The length of "operator<<", "operator()" or "operator new" at the start of the text, or 0. */
size_t operator_length(const char *text);

bool is_glob(const char *text);

/* Whether the kernel takes it as the name of a group, an event or an argument. */
bool is_tracefs_name(const char *name);

/* Such a name that resembles the text, of at most `limit` characters, for the caller to free. */
NEVER_NULL char *tracefs_name_from(const char *text, size_t limit);

/* Whether the user means an SDT marker by it. */
bool is_marker_name(const char *name);
