/* Binary search by any condition. */
#pragma once

#include <stddef.h>

/* The first `place` below the count at which the condition fails, or else the count.
 * The condition must hold for all places before that one, and for none after. */
#define PARTITION_POINT(place, count, condition)                                                                       \
    ({                                                                                                                 \
        size_t low_ = 0;                                                                                               \
        for (size_t high_ = (count); low_ < high_;) {                                                                  \
            size_t place = low_ + (high_ - low_) / 2; /* NOLINT(bugprone-macro-parentheses) */                         \
            if (condition)                                                                                             \
                low_ = (place) + 1;                                                                                    \
            else                                                                                                       \
                high_ = (place);                                                                                       \
        }                                                                                                              \
        low_;                                                                                                          \
    })
