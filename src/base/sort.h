/* Sorting by a number, for lists too long for qsort to be quick. */
#pragma once

#include "base/macros.h"

struct sort_item {
    uint64_t key;
    const void *value;
};

/* Smallest key first. Items of equal key keep their order. */
void sort_by_key(struct sort_item *items, size_t count);
