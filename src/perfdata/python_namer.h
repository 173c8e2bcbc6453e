/* Gives Python frames their marks while a recording is written. One thread at a time may use it.
 *
 * In a call chain, a group of marks follows PERF_CONTEXT_KERNEL, innermost first, and is followed by
 * PERF_CONTEXT_USER and the native frame that evaluates it.
 *
 * Memory is bounded: a namer that is full forgets, and names its frames again. No address is used twice. */
#pragma once

#include "base/intern.h"
#include "perfdata/marks.h"
#include "perfdata/python_mark.h"

/* A zeroed one is ready. Its members are private. */
struct python_namer {
    struct intern_table frames, files;
    VEC(struct python_file) sources; /* numbered as the files are */
    struct arena paths;
    struct output key;
    uint64_t forgotten; /* frames */
    bool has_named_gap;
};

/* The frame's address. If it is new, its record is appended to `out`, which must be written before the sample.
 * The trailer should have time 0. The digest is ignored: the namer reads each source file once, as that process sees
 * it, and makes a relative path absolute. */
uint64_t python_namer_frame(struct python_namer *namer, int32_t pid, const struct python_place *place,
                            struct output *out, const struct trailer *trailer);

/* The same for MARK_PYTHON_GAP. */
uint64_t python_namer_gap(struct python_namer *namer, enum python_gap cause, struct output *out,
                          const struct trailer *trailer);

/* Forgets all that was named, as a new file needs, and frees its memory. The namer stays usable. */
void python_namer_reset(struct python_namer *namer);
