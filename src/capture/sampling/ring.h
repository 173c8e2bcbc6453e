/* The buffers that the kernel writes records into, one for each CPU.
 * Each belongs to an idle event of sear's own, so it outlives any task, and its size is known before counters open. */
#pragma once

#include "capture/refusal.h"
#include "capture/sampling/sample_clock.h"
#include "capture/target.h"
#include "perfdata/record.h"

#define RECORD_SIZE_LIMIT 65536

/* Is told how far the ring is about to be read, while the records are still there. */
struct ring_observer {
    void (*inspect)(void *context, uint64_t head);
    void *context;
};

struct stack_tops;

struct ring_alias {
    uint64_t id, known_as;
    struct ring_alias *next;
};

struct ring {
    int32_t cpu;
    int fd; /* to wait on; counters send their output to it */
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint64_t size; /* of the data: a power of two */
    uint64_t head, tail;
    struct ring_observer observer;       /* zeroed for none */
    struct ring_alias *aliases;          /* atomic */
    const struct stack_tops *stack_tops; /* by which its stack copies are cut; or NULL */
    bool may_have_overflowed;
};

/* A zeroed one is empty. */
typedef VEC(struct ring) ring_set;

/* The largest ring that the limits on locked memory should allow on each of that many CPUs. */
uint64_t rings_size_limit(size_t cpu_count, const struct permissions *permissions);

struct ring_request {
    const id_set *cpus;
    uint64_t size;             /* of each; all get the largest size up to this that the kernel grants */
    unsigned wake_up_fraction; /* a ring becomes readable when one part in this many has filled */

    /* What the rings are for, so that a refusal can give advice that is enough. */
    const char *event_name;
    bool is_for_whole_cpus;

    struct sample_clock clock;
};

MUST_USE struct error *rings_open(ring_set *rings, const struct ring_request *request);
void rings_close(ring_set *rings);

/* Whether none has been nearly full. */
bool rings_had_room(const ring_set *rings);

/* Maps a ring whose descriptor and size are set. A failure closes the descriptor. */
MUST_USE struct error *ring_map(struct ring *ring);

/* Records with the first id will be seen with the second. All of the ring's must have PERF_SAMPLE_IDENTIFIER. */
void ring_add_alias(struct ring *ring, uint64_t id, uint64_t known_as);

/* How far the kernel has written. Any thread may ask. */
uint64_t ring_written(const struct ring *ring);

/* Takes note of that. */
void ring_refresh(struct ring *ring);

/* The oldest record up to that point, in place, or else in the scratch space. False if there is none. */
bool ring_peek(const struct ring *ring, uint8_t scratch[static RECORD_SIZE_LIMIT], struct record *record);

/* Gives its room back to the kernel. */
void ring_consume(struct ring *ring, const struct record *record);

/* The kernel tells of a loss only with the next record that fits. This causes one, and returns the number that was
 * still untold. The thread that opened the ring must call it, once the ring is empty for good. */
uint64_t ring_take_untold_losses(struct ring *ring);
