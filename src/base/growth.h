/* The limits on what an input may unpack to, and on how much of it is kept in memory. SEAR_UNPACK_MB raises them. */
#pragma once

#include "base/error.h"

/* For all that `stored` bytes of input have given so far. */
MUST_USE struct error *growth_check_total(uint64_t total, uint64_t stored);

/* For the part of that which is in memory at once. */
MUST_USE struct error *growth_check_held(uint64_t held, uint64_t stored);

/* The most that one compressed part of a binary may give. A profile has many of them open. */
uint64_t growth_limit_of_section(uint64_t stored);
