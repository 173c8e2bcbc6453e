/* The samples of one row in one slice of time and one process. A row and a slice may have any number of portions. */
#pragma once

#include "base/vec.h"

struct portion {
    uint32_t row, slice;
    uint64_t weight, samples;
    uint32_t pid;
};

typedef VEC(struct portion) portion_list;
