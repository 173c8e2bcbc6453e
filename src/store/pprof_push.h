/* Pushing to a store that takes pprof profiles inside JSON. It cannot be asked what it has, so a receipt remembers. */
#pragma once

#include "store/pprof_parts.h"
#include "store/store.h"

struct pprof_protocol {
    const char *name, *path;
    const char *tenant_header;
    struct pprof_limits limits;
    uint64_t bytes_per_second;     /* not compressed; 0 for no limit */
    uint64_t oldest_s, furthest_s; /* how far back and ahead a profile's time may lie; 0 for no limit */
    bool drops_repeats;            /* of a profile with the same labels and time */

    /* Writes a request's body. The labels are a JSON array, and the profile a JSON string. */
    void (*write_body)(struct output *body, const char *labels, const char *profile);
};

MUST_USE struct error *pprof_push(const struct pprof_protocol *protocol, struct server *server,
                                  const struct piece *piece, struct push_options options, enum push_outcome *outcome);
