/* A set of objects that any thread may search without a lock, and add to with a lock that is seldom met. */
#pragma once

#include <stdatomic.h>

#include "base/parallel.h"

enum {
    SET_SHARDS = 64
};

/* The right to add to a part of the set. */
struct set_shard {
    pthread_mutex_t lock;
    size_t count;
    char apart_from_the_next[64];
};

struct shared_set {
    _Atomic(struct set_index *) indexes[SET_SHARDS];
    struct set_shard shards[SET_SHARDS];
};

/* An object as a caller asks for it. */
struct set_query {
    uint64_t hash;
    bool (*matches)(const void *object, const void *wanted);

    /* Runs at most once for each object, under a lock. The object stays the maker's, and must outlive the set. */
    const void *(*make)(void *context, const void *wanted);
    const void *wanted;
    void *context;
};

/* The set is zeroed already. */
void shared_set_init(struct shared_set *set);
void shared_set_free(struct shared_set *set);

/* The one object that matches, made if need be. */
const void *shared_set_intern(struct shared_set *set, const struct set_query *query);
