/* Whole numbers that a user writes with a unit. */
#pragma once

#include "base/macros.h"

/* From a number and one of s, m, h and d, or from "0". At most UINT32_MAX. */
bool quantity_seconds(const char *text, uint64_t *seconds);

/* From a number and one of B, K, M and G, which are powers of 1024. */
bool quantity_bytes(const char *text, uint64_t *bytes);
