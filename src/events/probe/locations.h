/* Where DWARF says that a variable is, at one instruction. */
#pragma once

#include "events/probe/fetch.h"
#include "events/probe/scopes.h"

struct frame_view {
    const struct libdw *dw;
    const struct fetch_context *fetch;
    enum arch arch;
    uint64_t address;
    struct probe_scope *function; /* the one that owns the frame */
    struct value_place cfa;
    bool in_prologue;
};

struct value_location location_of(const struct frame_view *view, Dwarf_Die *variable);

/* As "0-12,40-52", from the entry of the function. NULL if it has a place nowhere. */
const char *location_ranges(const struct frame_view *view, Dwarf_Die *variable, struct probe_scope *scope);
