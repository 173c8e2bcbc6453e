/* The memory that a processor writes its trace into. It is mapped behind a ring, whose first page has its head. */
#pragma once

#include "base/output.h"
#include "capture/sampling/ring.h"

#define AUX_LANDMARK_SIZE 1024

struct aux_area {
    struct perf_event_mmap_page *control;
    const uint8_t *bytes;
    uint64_t size;  /* a power of two */
    uint64_t taken; /* how far the trace has been dealt with, in bytes since its start */

    /* Of an area that is overwritten: what lay just before `taken`. */
    uint8_t landmark[AUX_LANDMARK_SIZE];
};

/* A part of the trace, in bytes since its start. */
struct aux_span {
    uint64_t offset, size;
};

/* An area that is overwritten never fills: new trace takes the place of the oldest. */
MUST_USE struct error *aux_area_map(struct aux_area *area, const struct ring *ring, uint64_t size, bool is_overwritten);
void aux_area_unmap(struct aux_area *area);

/* What has come since the last aux_area_release. */
struct aux_span aux_area_news(const struct aux_area *area);

/* The same for an area that is overwritten, as far as it is still there, and at most the last `limit` bytes.
 * The event must be disabled until aux_area_release. */
struct aux_span aux_area_snapshot(const struct aux_area *area, uint64_t limit);

void aux_area_copy(const struct aux_area *area, struct aux_span span, void *to);

/* Gives the room up to the span's end back to the kernel. */
void aux_area_release(struct aux_area *area, struct aux_span span);
