/* The instructions that a probe's description means. */
#pragma once

#include "events/probe/syntax.h"
#include "events/probe/target.h"

struct probe_site {
    uint64_t address;
    const char *function;
    struct probe_scope *scope; /* whose variables it sees, or NULL */
    bool is_entry;             /* of a function that is not inlined */
};

typedef VEC(struct probe_site) sites;

/* Fills an empty vector, by address. None is an error. */
MUST_USE struct error *sites_find(struct probe_target *target, const struct probe_spec *spec, sites *out);
