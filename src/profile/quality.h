/* How far a profile can be trusted: its whole stacks, its named frames, its losses, and the cause of each gap. */
#pragma once

#include "profile/aggregate.h"

enum flaw {
    /* Of stacks. */
    FLAW_NO_STACK,
    FLAW_STACK_COPY,
    FLAW_UNWOUND_WITHOUT_FILE,
    FLAW_UNWOUND_WITHOUT_MAPPING,
    FLAW_NO_RULES,
    FLAW_JIT_WITHOUT_RULES,
    FLAW_BAD_FRAME,
    FLAW_DEPTH,
    FLAW_ARCHITECTURE,
    FLAW_FRAME_POINTERS,
    FLAW_PYTHON_TORN,
    FLAW_PYTHON_UNFIT,
    FLAW_WAIT_WITHOUT_STACK,

    /* Of names. */
    FLAW_STRIPPED,
    FLAW_FILE_NOT_FOUND,
    FLAW_FILE_CHANGED,
    FLAW_NOT_ELF,
    FLAW_KERNEL_HIDDEN,
    FLAW_KERNEL_UNKNOWN,
    FLAW_JIT_WITHOUT_MAP,
    FLAW_UNMAPPED,

    FLAW_COUNT,
    FIRST_FLAW_OF_NAMES = FLAW_STRIPPED
};

struct finding {
    enum flaw flaw;
    struct module *module; /* where the stacks end or the frames lie, or NULL; one stands for all of its path */
    uint64_t count;        /* of samples for a flaw of stacks, and otherwise of frames */
};

/* A frame counts once for each time that it is in a sample. A zeroed one is empty.
 * The modules of its findings die with the profile. */
struct quality {
    uint64_t samples;
    uint64_t stacks, whole_stacks;
    uint64_t frames, named_frames;

    /* Of the whole recording, whichever samples were chosen. */
    uint64_t kept_samples, lost_samples, throttlings;

    VEC(struct finding) findings; /* the largest first */
};

/* What a table's keys must begin with, for quality_of_table. */
struct quality_key {
    const struct event *event;
    const struct frame *leaf; /* of a sample that has no call chain */
};

static inline struct quality_key quality_key_of(const struct sample *sample)
{
    return (struct quality_key){sample->event, sample->depth ? NULL : sample->leaf};
}

/* Judges the rows of that event, or all for NULL. The table's selection has with_stacks and marks_every_stack. */
void quality_of_table(struct quality *quality, struct profile *profile, const struct table *table,
                      const struct event *event);

/* Fills in only the figures of the whole recording, which has been read. */
void quality_count_losses(struct quality *quality, const struct profile *profile);

/* Reads the profile, and judges all of it. */
MUST_USE struct error *quality_of_profile(struct quality *quality, struct profile *profile);

/* Fit for CLEANUP(quality_free). */
void quality_free(struct quality *quality);
