/* Works in a function whose name is given by -DWORK=NAME, so that builds can be told apart in a profile.
 *
 *     PROGRAM MS                  works for that long
 *     PROGRAM MS dlopen LIB...    calls `entry` of each library in turn, unloads it, and prints where it was
 *     PROGRAM MS memfd LIB        the same for a copy of the library in a memfd
 *     PROGRAM MS fexecve FILE     runs a copy of that build from a memfd
 *     PROGRAM MS clock            reads the clock, in the vDSO
 *
 * It prints a line once its code is mapped. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noipa)) static void WORK(long ms)
{
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 200000; i++)
            sink = sink * 3 + 1;
}

void entry(long ms)
{
    printf("%p\n", (void *)WORK);
    fflush(stdout);
    WORK(ms);
    sink++;
}

static void call_library(const char *path, long ms)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        exit(EXIT_FAILURE);
    ((void (*)(long))dlsym(library, "entry"))(ms);
    dlclose(library);
}

static int copy_to_memory(const char *path)
{
    int copy = memfd_create("copy", 0);
    if (sendfile(copy, open(path, O_RDONLY), NULL, 1 << 30) <= 0)
        exit(EXIT_FAILURE);
    return copy;
}

int main(int argc, char **argv)
{
    long ms = strtol(argv[1], NULL, 10);
    if (argc == 2) {
        entry(ms);
    } else if (strcmp(argv[2], "dlopen") == 0) {
        for (int i = 3; i < argc; i++)
            call_library(argv[i], ms);
    } else if (strcmp(argv[2], "memfd") == 0) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy_to_memory(argv[3]));
        call_library(path, ms);
    } else if (strcmp(argv[2], "fexecve") == 0) {
        return fexecve(copy_to_memory(argv[3]), (char *[]){argv[3], argv[1], NULL}, environ);
    } else {
        for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
            for (int i = 0; i < 100000; i++)
                sink += (unsigned long)time(NULL);
    }
    return 0;
}
