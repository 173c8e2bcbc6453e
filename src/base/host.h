/* What the program decides for its whole process: this, out_of_memory and parallel_workers.
 * libsear is in somebody else's, and decides otherwise in api/host.c. */
#pragma once

/* Lets blocks of up to `largest_block` bytes come from the heap, and the heap keep `spare` bytes that are free. */
void host_tune_heap(int largest_block, int spare);
