/* Reads what the threads of Python processes are running. Any thread may call these. */
#pragma once

#include "capture/python/processes.h"
#include "perfdata/sample.h"
#include "runtime/python_reader.h"

/* A thread that runs leaves its traces in this much of the top of its stack. */
#define TELLING_STACK_SIZE 2048

/* What a thread was running a moment after one of its samples. */
struct python_reading {
    struct python_process *process; /* keeps the frames' functions alive */
    const struct python_binary *binary;
    uint64_t bias;
    bool is_torn, is_truncated;
    bool may_have_blocked;           /* the thread ran on, and may have been waiting when it was read */
    VEC(struct python_frame) frames; /* leaf first */

    /* What has become of the bytes that the sample copied, as far as they could be read. */
    bool is_stack_unchanged;
    VEC(uint8_t) later_stack; /* empty if it is unchanged */
};

/* NULL if the process holds no interpreter that can be read. `is_late` if the thread may have run since the sample. */
struct python_reading *python_processes_read(struct python_processes *processes, const struct sample_fields *sample,
                                             bool is_late);

/* For a thread that may have been running while it was read: the reading becomes torn if further ones show that its
 * functions change within microseconds. Accepts NULL. */
void python_reading_confirm(struct python_reading *reading, int32_t tid);

/* As python_reader_aim and python_exposure_take. */
bool python_processes_aim(struct python_processes *processes, int32_t pid, int32_t tid,
                          struct python_exposure *exposure);
void python_processes_expose(struct python_processes *processes, int32_t pid, struct python_exposure *exposure);

/* From an exposure that shows the thread as the sample does. NULL unless it holds a sound Python stack. */
struct python_reading *python_processes_read_exposure(struct python_processes *processes,
                                                      const struct sample_fields *sample,
                                                      struct python_exposure *exposure);

/* Accepts NULL. */
void python_reading_free(struct python_reading *reading);
DEFINE_CLEANUP(struct python_reading *, python_reading_free)
