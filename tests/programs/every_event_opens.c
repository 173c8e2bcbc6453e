/* For LD_PRELOAD: a kernel that accepts every event, as one with hardware counters would accept most. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>

enum {
    MOST_ARGUMENTS = 6
};

long syscall(long number, ...)
{
    if (number == SYS_perf_event_open)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    long argument[MOST_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        argument[i] = va_arg(arguments, long);
    va_end(arguments);
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
}
