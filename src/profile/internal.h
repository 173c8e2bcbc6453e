/* What the stages of a profile share. */
#pragma once

#include "profile/frame_table.h"
#include "profile/index.h"
#include "runtime/jit_names.h"

struct profile {
    struct profile_options options;
    struct profile_totals totals;
    struct index index; /* it holds the reader and the timeline */
    struct frame_table frames;
    struct jit_names *jit_names;
    unsigned workers;
    struct resolver **resolvers;   /* one for each worker, made on its first job */
    const struct visitor *visitor; /* during profile_visit */
    atomic_uint_fast64_t jobs_done;
};

/* Calls `work` after each round of the index, until the recording ends or something fails. */
MUST_USE struct error *profile_read(struct profile *profile, struct error *(*work)(void *context), void *context);

/* As profile_walk. */
MUST_USE struct error *profile_visit(struct profile *profile, const struct visitor *visitor);

struct resolver *profile_resolver(struct profile *profile, unsigned worker);

/* Counts one job of the round as done. */
void profile_advance(struct profile *profile, uint64_t jobs);

/* A copy that lives as long as the profile: equal texts give the same pointer. Any thread may call it. */
const char *profile_intern_text(struct profile *profile, const char *text);
