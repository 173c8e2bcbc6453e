/* Types as DWARF describes them. */
#pragma once

#include "events/probe/fetch.h"

struct type_system dwarf_type_system(const struct libdw *dw);

/* Of a variable or a member, or what a type is made from. */
struct type dwarf_type_of(const struct libdw *dw, Dwarf_Die *die);

/* As perf prints it: "struct shape*". */
const char *dwarf_type_name(const struct libdw *dw, struct type type, struct arena *arena);
