/* The process is somebody else's. The linker takes these, and out_of_memory in boundary.c, in place of base/host.c
 * and base/trial.c. */
#include "base/host.h"
#include "base/parallel.h"
#include "base/trial.h"

unsigned parallel_workers(void)
{
    return 1;
}

void host_tune_heap(UNUSED int largest_block, UNUSED int spare)
{
}

/* A fork would run the host's fork and signal handlers, and send it a SIGCHLD. So what needs a trial is left undone. */
bool trial_run(UNUSED void (*attempt)(const void *context, void *result), UNUSED const void *context,
               UNUSED void *result, UNUSED size_t size)
{
    return false;
}
