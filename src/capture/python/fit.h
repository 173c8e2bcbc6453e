/* Places the frames of a reading among a sample's native frames, as far as they can be shown to belong there. */
#pragma once

#include "capture/python/reading.h"
#include "perfdata/marks.h"
#include "unwind/unwind.h"

struct native_stack {
    const struct sample_fields *sample;
    const uint64_t *addresses; /* leaf first */
    size_t depth;
    struct frame_places places; /* at least the leaf's */
    bool is_whole;
};

/* The Python frames that one native call of the evaluator runs. */
struct python_group {
    size_t first, count; /* among the reading's frames */
    size_t host;         /* that native frame; the depth if it lies beyond a truncation */
};

/* A zeroed one is ready. It may be used again. */
struct python_fit {
    VEC(struct python_group) groups; /* those that fit, innermost first */
    enum python_gap gap;             /* why inner frames are missing, or 0 */
    size_t gap_host;
    VEC(size_t) evaluators; /* the native frames of the evaluator */
};

void python_fit_find(struct python_fit *fit, const struct python_reading *reading, const struct native_stack *native);
void python_fit_free(struct python_fit *fit);
