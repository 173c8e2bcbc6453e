/* A short way for a view that sums periods by leaf and event, and needs nothing else of a sample. It takes a sample
 * only if the resolver's caches know all about it, and leaves every other to resolver_visit. */
#pragma once

#include "profile/resolver.h"

struct leaf_sum {
    const struct event *event; /* the first that met the leaf, whose samples alone are summed here; or NULL */
    uint64_t samples, period;
    struct instant first; /* with the sample's own time stamp */
};

/* One worker's. Zeroed, it is empty. */
struct leaf_sums {
    VEC(struct leaf_sum) by_frame;
} __attribute__((aligned(128)));

/* Takes or visits each sample of the chunk. */
void leaf_sums_walk(struct leaf_sums *sums, struct resolver *resolver, const struct chunk *chunk,
                    const struct visitor *visitor);
