/* Memory for a large table that is read at random. Huge pages spare it most page faults and TLB misses. */
#pragma once

#include "base/alloc.h"

/* Zeroed. */
NEVER_NULL void *pages_alloc(size_t size);

/* The same for a hash table. Its pages would all be read before they are written, which takes two faults each. */
NEVER_NULL void *pages_alloc_table(size_t size);

/* Keeps the content, and zeroes the rest. The old memory may be NULL, with size 0. */
NEVER_NULL void *pages_grow(void *old, size_t old_size, size_t size);

/* Asks for huge pages within memory from malloc that is about to be filled. */
void pages_prefer_huge(void *memory, size_t size);

void pages_free(void *pages, size_t size);
