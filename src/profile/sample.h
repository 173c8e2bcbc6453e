/* A sample with its thread and its frames resolved. It is valid during the call that it is passed to. */
#pragma once

#include "perfdata/sample.h"
#include "profile/frame.h"
#include "timeline/timeline.h"

/* No stack has more frames. */
#define MAX_STACK_DEPTH 8192

struct sample {
    struct record record;
    uint64_t position; /* of the record in the file */
    const struct event *event;
    uint64_t count; /* of the samples that it stands for: 1, except under aggregation.is_by_code */

    /* Where a leader samples a group's counters, each member that has advanced gets a sample of its own,
     * with the advance as its period. */
    struct sample_fields fields;

    struct thread_state thread; /* its comm is never NULL: a thread with no name is called ":TID" */
    const struct frame *leaf;   /* at fields.ip, or its nearest caller if PYTHON_FOLDED leaves that out */
    uint32_t leaf_id;           /* leaf->id, without the cache miss */

    /* The call chain, leaf first, with no context markers. Empty if the event has none, or none was asked for. */
    uint32_t depth;
    const struct frame *const *stack;
    const uint32_t *ids;       /* of each frame */
    const uint64_t *addresses; /* of each frame in its process */
    uint32_t unwound_from;     /* frames from this index on come from unwinding; `depth` if none does */
    bool has_left_code;        /* some user frame lies outside the executable mappings, so thread.code may lack it */

    struct resolver *resolver; /* private */
};

/* The frame at another address of the sample's process or of the kernel, whichever maps it. */
const struct frame *sample_frame_at(const struct sample *sample, uint64_t address);

/* For questions to the timeline. */
uint64_t sample_moment(const struct sample *sample);
