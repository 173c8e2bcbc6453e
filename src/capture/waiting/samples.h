/* Writes a thread's bookings as samples of the waiting event, in the form of perfdata/marks.h. */
#pragma once

#include "base/intern.h"
#include "base/output.h"
#include "capture/waiting/account.h"
#include "perfdata/recording.h"

struct waiting_totals {
    uint64_t samples;
    uint64_t first_time, last_time;          /* since the owner last set the second to 0 */
    uint64_t blocked, blocked_without_stack; /* nanoseconds */
    uint64_t runnable, runnable_without_stack;
};

/* The owner sets the first four members, and frees the last with intern_free. */
struct waiting_samples {
    const struct event *event;
    struct output *out;
    struct waiting_totals *totals;
    bool may_miss_kernel;   /* so that is where unsampled time went */
    uint64_t earliest_time; /* that a sample may still have */
    bool has_named_gap;
    struct intern_table stacks;
};

/* The number by which bookings name a chain that has its context markers. */
uint32_t waiting_samples_keep_stack(struct waiting_samples *samples, const uint64_t *chain, size_t size);

/* The same for a chain that lacks its Python frames: it gets a mark after the kernel's part, which has that size. */
uint32_t waiting_samples_keep_python_outline(struct waiting_samples *samples, const uint64_t *chain, size_t size,
                                             size_t kernel_size);

/* The most entries that such a chain may have. */
#define WAITING_CHAIN_LIMIT 8160

/* Takes the bookings out. */
void waiting_samples_write(struct waiting_samples *samples, struct account *account);
