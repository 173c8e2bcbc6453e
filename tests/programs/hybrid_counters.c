/* Preloaded under `pretend-cpu alderlake`, it stands in for the counters: a hardware event becomes the page faults
 * on CPU 0 for cpu_core, or on CPU 1 for cpu_atom. Like a real one, it rests while its task is elsewhere. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

#define CPU_CORE_TYPE 4
#define ARGUMENTS 6

long syscall(long number, ...)
{
    long words[ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    struct perf_event_attr attr;
    if (number == SYS_perf_event_open && ((struct perf_event_attr *)words[0])->type != PERF_TYPE_SOFTWARE) {
        attr = *(struct perf_event_attr *)words[0];
        words[0] = (long)&attr;
        words[2] = (attr.type == PERF_TYPE_HARDWARE ? attr.config >> 32 : attr.type) == CPU_CORE_TYPE ? 0 : 1;
        attr.type = PERF_TYPE_SOFTWARE;
        attr.size = sizeof attr;
        attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    }
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
