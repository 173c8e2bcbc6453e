/* A thread that meets the samples of one CPU from another that is idle, so that the program pays only for the
 * interrupt.
 *
 * A clock's samples come at known times. The lookout wakes just before one, relieves the sentries, and copies the
 * thread's frames over and over until the sample is there. One copy is then of the moment at which the interrupt held
 * the thread still. Whenever the lookout is not there in time, or has been failing, the sentries are called as ever. */
#pragma once

#include "capture/python/reading.h"
#include "capture/python/sentries.h"
#include "capture/sampling/ring.h"

struct python_lookout_duty {
    const struct ring *ring;
    struct sentries *sentries;
    struct python_processes *processes;
    void (*attend)(void *context); /* to what is new in the ring */
    void *context;
};

struct python_lookout;

/* NULL if there can be none, as where sear may run on no other CPU. What the duty names must outlive it. */
struct python_lookout *python_lookout_start(const struct python_lookout_duty *duty);

/* Accepts NULL. */
void python_lookout_stop(struct python_lookout *lookout);

/* For `attend` only. The copy that was made at that sample, or NULL. */
struct python_exposure *python_lookout_exposure(struct python_lookout *lookout, const struct sample_fields *sample);

enum python_meeting {
    MEETING_NONE,  /* somebody else read the sample */
    MEETING_SOUND, /* the lookout's copy served */
    MEETING_FAILED
};

/* Tells of each sample of Python, whoever read it. Its period is in nanoseconds and its time by CLOCK_MONOTONIC. */
void python_lookout_note(struct python_lookout *lookout, const struct sample_fields *sample,
                         enum python_meeting meeting);
