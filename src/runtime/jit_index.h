/* Finds code by address and time in a logarithmic number of searches, however the codes overlap. */
#pragma once

#include "base/sort.h"
#include "runtime/jit_code.h"

struct jit_index;

/* Each item is a time and a `struct jit_code`, in order of time. Of equal times the last wins.
 * The items must outlive the index. */
NEVER_NULL struct jit_index *jit_index_new(const struct sort_item *by_time, size_t count);
void jit_index_free(struct jit_index *index);

struct jit_answer jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time);
