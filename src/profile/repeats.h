/* Most samples repeat an earlier one in all but their time. For a view that allows it, a worker sums such samples as
 * they are stored, and resolves each distinct one once. */
#pragma once

#include "profile/resolver.h"

/* Whether the resolver's round has no frames that depend on a sample's time or thread. */
bool repeats_are_possible(const struct resolver *resolver);

/* Sums each sample of the chunk, or visits it if it has more than a plain call chain. */
void repeats_walk(struct resolver *resolver, const struct chunk *chunk, const struct visitor *visitor);

/* Visits all that the resolver has summed, and empties its sums. */
void repeats_flush(struct resolver *resolver, const struct visitor *visitor);
