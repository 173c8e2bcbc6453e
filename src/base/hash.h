/* Hashes for tables in memory. Their values never reach an output. */
#pragma once

#include "base/macros.h"

uint64_t hash_bytes(const void *bytes, size_t size);

/* Every bit of the result depends on every bit of the value. */
static inline uint64_t hash_u64(uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)(value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    return hash_u64(a + b * 0xd6e8feb86659fd93);
}
