/* Sorting on all cores, by a number first and by a comparison where the numbers are equal. */
#pragma once

#include "base/sort.h"

/* Orders the values of two items of equal key, as qsort wants. It runs on any thread. */
typedef int tie_breaker(const void *context, const void *first, const void *second);

/* Smallest key first. Items that the tie breaker finds equal end up in no stated order. */
void parallel_sort(unsigned workers, struct sort_item *items, size_t count, tie_breaker *break_tie,
                   const void *context);
