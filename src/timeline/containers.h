/* The control groups of a recording, and the cgroup namespace that each thread was in. A zeroed set is empty. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "perfdata/record.h"

struct containers {
    struct map paths;      /* by cgroup id */
    struct map namespaces; /* the latest of each tid */
    struct arena arena;
};

struct namespace_id {
    uint64_t device, inode;
};

/* Takes a CGROUP or a NAMESPACES record. */
MUST_USE struct error *containers_add(struct containers *containers, const struct record *record, uint64_t moment);
void containers_free(struct containers *containers);

/* Free of control characters. NULL if no record names it. */
const char *containers_cgroup_path(const struct containers *containers, uint64_t id);

/* NULL if no record had told by that moment. It lives as long as the set. */
const struct namespace_id *containers_cgroup_namespace(const struct containers *containers, int32_t tid,
                                                       uint64_t moment);
