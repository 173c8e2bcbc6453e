/* A function of addresses that is constant between its steps: the form in which units, scopes and lines are searched.
 */
#pragma once

#include "base/vec.h"

struct address_step {
    uint64_t address;
    uint32_t value; /* 0 where nothing is known */
    uint32_t line;  /* in a line table only */
};

typedef VEC(struct address_step) address_steps;

struct address_span {
    uint64_t start, end;
    uint32_t value;
};

typedef VEC(struct address_span) address_spans;

/* Sorts by start. Spans that start together stay in order if their values ascend. */
void address_spans_sort(address_spans *spans);

/* Appends a step, at an address no lower than the last one's. It replaces a step at the same address. */
void address_steps_add(address_steps *steps, struct address_step step);

/* Where spans overlap, the greatest value holds. Reorders the spans. */
void address_steps_from_spans(address_steps *steps, address_spans *spans);

/* The step in force at that address, or a zeroed one. */
struct address_step address_steps_find(const struct address_step *steps, size_t count, uint64_t address);
