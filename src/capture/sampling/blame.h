/* Finds which part of a request to sample made the kernel refuse it, by asking again without each part. */
#pragma once

#include "capture/refusal.h"

/* As refusal_explain, which it falls back on. */
NEVER_NULL struct error *blame_refusal(const struct refusal *refusal, bool is_group_member);
