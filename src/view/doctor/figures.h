/* The quality of a profile in one line. */
#pragma once

#include "base/output.h"
#include "capture/cpu_time.h"
#include "profile/quality.h"

/* As "12.3%", rounded down, so that only all is 100.0% and only nothing is 0.0%. The rest of that is "<0.1%". */
struct share {
    char text[24];
};

struct share share_of(double part, double whole);

static inline struct share share_of_count(uint64_t part, uint64_t whole)
{
    return share_of((double)part, (double)whole);
}

struct share share_lost(const struct quality *quality);

/* "1 sample", "2 samples". */
void figures_write_samples(uint64_t samples, struct output *out);

/* The shares of whole stacks, named frames and lost samples, each after a comma, as far as they are known. */
void figures_write(const struct quality *quality, struct output *out);

/* After a comma, how much of that time was in a kernel that could not be sampled. */
void figures_write_unseen(struct cpu_time time, struct output *out);
