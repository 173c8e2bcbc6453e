/* Keeps the records that are still in force: which tasks there are, what they and the kernel have mapped, and the
 * names of marks. Written again, they let a new file stand alone. Its size follows what lives, not what has lived. */
#pragma once

#include "base/map.h"
#include "perfdata/encode.h"

struct census;

/* The attribute is that of the first event, and must outlive the census. */
struct census *census_new(const struct perf_event_attr *tracking);

/* Accepts NULL, as does census_observe. */
void census_free(struct census *census);

/* Show it every run of whole records that is written, and the time of the latest. */
void census_observe(struct census *census, const void *records, size_t size, uint64_t time);

/* Forgets the names of Python frames, but for those whose addresses are keys of the map. */
void census_keep_python_names(struct census *census, const struct map *addresses);

/* Appends what is in force, with the time 0. A task counts until a little after its exit, as it is still sampled. */
void census_write(const struct census *census, struct output *out);
