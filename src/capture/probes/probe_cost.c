#include "capture/probes/probe_cost.h"

#include <inttypes.h>
#include <link.h>
#include <unistd.h>

#include "base/arch.h"
#include "base/clock.h"
#include "capture/probes/call_watch.h"

#define TRIAL_CALLS 500

/* It has a frame, so that its first instruction is that of most functions. */
static __attribute__((noinline)) void idle_function(void)
{
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
}

static void idle_system_call(void)
{
    getppid();
}

/* The program is the first object. Turns the address into an offset in its file. */
static int find_offset(struct dl_phdr_info *program, UNUSED size_t size, void *context)
{
    uint64_t *place = context, address = *place - program->dlpi_addr;
    for (const ElfW(Phdr) *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            *place = address - segment->p_vaddr + segment->p_offset;
    return 1;
}

static char *name_subject(bool of_kernel)
{
    if (of_kernel)
        return xasprintf("%sgetppid", arch_facts(ARCH_HOST)->syscall_prefix);
    uint64_t place = (uintptr_t)idle_function;
    dl_iterate_phdr(find_offset, &place);
    return xasprintf("%#" PRIx64, place);
}

static uint64_t median_time_of(void (*volatile function)(void))
{
    AUTO_FREE struct durations *durations = xcalloc(1, sizeof *durations);
    for (int call = 0; call < TRIAL_CALLS; call++) {
        uint64_t start = monotonic_ns();
        function();
        durations_add(durations, monotonic_ns() - start);
    }
    return durations_quantile(durations, 0.5);
}

struct error *probe_cost_measure(bool of_kernel, struct probe_cost *cost)
{
    void (*subject)(void) = of_kernel ? idle_system_call : idle_function;
    uint64_t unprobed_ns = median_time_of(subject);
    AUTO_FREE char *own_thread = xasprintf("%d", gettid());
    AUTO_FREE char *function = name_subject(of_kernel);
    CLEANUP(target_free) struct target target = {0};
    TRY(target_resolve(&target, &(struct target_options){.tids = own_thread}, false, NULL));
    AUTO_FREE struct call_times *times = xcalloc(1, sizeof *times);
    CLEANUP(call_watch_close) struct call_watch watch = {0};
    TRY(call_watch_open(
        &watch,
        &(struct call_watch_options){of_kernel ? NULL : "/proc/self/exe", function, &target, .no_inherit = true},
        times));
    uint64_t probed_ns = median_time_of(subject);
    call_watch_stop(&watch);
    if (!times->durations.count)
        return error_new("the trial's probes were not hit");
    *cost =
        (struct probe_cost){probed_ns - min_u64(probed_ns, unprobed_ns), durations_quantile(&times->durations, 0.5)};
    return NULL;
}
