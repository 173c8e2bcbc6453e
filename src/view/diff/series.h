/* The weight of some code over the course of one recording, and how well its share is known. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    BATCH_COUNT = 16
};

struct series {
    double weight, samples;
    double squares;             /* of the samples' weights: uneven ones tell less than their number says */
    float batches[BATCH_COUNT]; /* the weight in each */
};

/* The sign is 1 or -1. */
void series_add(struct series *sum, const struct series *more, int sign);

/* Some code, and the other code that it is measured against. */
struct proportion {
    const struct series *part, *rest;
    size_t batch_count; /* at most BATCH_COUNT */
};

/* How the part's share of both moved from one recording to another. */
struct shift {
    double change;
    double granule;  /* what half a sample would make of it, which is to be forgiven */
    double sampling; /* its variance, from sampling and from the drift between runs */
    double overall;  /* the same with the variation within each recording */
    double wander;   /* the variance of the share's slow movements, in the recording that has more of them */
    bool is_phase;   /* in both recordings the part runs only some of the time */
};

/* Standard deviations of an unchanged cost from run to run. */
struct drift {
    double of_itself, of_whole;
};

/* Without samples the variances are infinite. */
struct shift shift_between(struct proportion before, struct proportion after, struct drift drift);
