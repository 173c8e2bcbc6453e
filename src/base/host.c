#include "base/host.h"

#include <malloc.h>
#include <sched.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/text.h"

void out_of_memory(void)
{
    fputs("sear: out of memory\n", stderr);
    abort();
}

unsigned parallel_workers(void)
{
    const char *setting = getenv("SEAR_THREADS");
    uint64_t count;
    if (!setting || !text_to_u64(setting, &count) || !count) {
        cpu_set_t cpus;
        /* The call fails only where there are more CPUs than the set can hold. */
        count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint64_t)CPU_COUNT(&cpus) : MAX_WORKERS;
    }
    return (unsigned)min_u64(count, MAX_WORKERS);
}

void host_tune_heap(int largest_block, int spare)
{
    mallopt(M_MMAP_THRESHOLD, largest_block);
    mallopt(M_TRIM_THRESHOLD, spare);
}
