/* Gives the frames of a profile their public form, each once. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "profile/sample.h"
#include "sear/sear.h"

/* A frame of the profile is a public one for each function that is active there. */
struct public_place {
    const struct sear_frame *frames; /* NULL until it is first met */
    size_t count;
};

/* A zeroed one is empty. */
struct public_frames {
    bool is_symbols_only;
    VEC(struct public_place) places; /* by the frame's id */
    VEC(const struct sear_frame *) stack;
    struct arena arena;
};

/* Makes frames->stack that of the sample. */
void public_frames_take_stack(struct public_frames *frames, struct profile *profile, const struct sample *sample);

void public_frames_free(struct public_frames *frames);
