/* The samples of one row in one slice of time. A row and a slice may have any number of portions. */
#pragma once

#include "base/vec.h"

struct portion {
    uint32_t row, slice;
    uint64_t weight, samples;
};

typedef VEC(struct portion) portion_list;
