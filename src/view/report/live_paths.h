/* Paths that go on arriving, and whose amounts fade. What has faded away takes no memory. */
#pragma once

#include "view/report/paths.h"

/* Most paths have a sample or two, which whole numbers would round away at the first fading. */
struct fading_amount {
    double weight, samples;
};

/* A zeroed one is empty. All of it is private. */
struct live_paths {
    struct path_set set;                           /* without amounts */
    VEC(struct fading_amount) of_paths, of_frames; /* as the set numbers them */
    struct map frame_places;                       /* plus one, by context, role and frame */
};

/* Adds a set, which the caller may then free. All come from one profile, under one plan. */
void live_paths_add(struct live_paths *live, const struct path_set *set);

/* A copy with every amount multiplied by the factor, and without those that are left under 1/64 of a sample. */
struct live_paths live_paths_faded(const struct live_paths *live, double factor);

struct hidden_modes {
    bool kernel, user;
};

/* The present amounts as a set of its own, without the samples that were taken in those modes. */
struct path_set live_paths_copy(const struct live_paths *live, struct hidden_modes hidden);

void live_paths_free(struct live_paths *live);
