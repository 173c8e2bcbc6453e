/* Readable names for the symbols of C++, Rust (both schemes) and D. Any thread may ask. */
#pragma once

/* The name as perf prints it, with its parameters, for the caller to free. A suffix such as "@plt" or a version is
 * kept. NULL if the name is not mangled. */
char *demangle(const char *mangled);
