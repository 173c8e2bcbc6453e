/* A JIT compiler in miniature: "first" and then "second" run at one address, for 100 and 200 ms of CPU time.
 * `jit_turns map` writes a perf map, `jit_turns dump` a jitdump file, and `jit_turns cycles` one stamped by the TSC. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* mov ecx, 0x100000; dec ecx; jnz -4; ret */
static const uint8_t loop[] = {0xb9, 0, 0, 0x10, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};

static uint64_t nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t stamp(int counts_cycles)
{
    return counts_cycles ? __builtin_ia32_rdtsc() : nanoseconds(CLOCK_MONOTONIC);
}

static FILE *begin_dump(int counts_cycles)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    FILE *file = fopen(path, "w+");
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
        _exit(1);
    fwrite((uint32_t[]){0x4a695444, 1, 40, 62, 0, getpid()}, 4, 6, file);
    fwrite((uint64_t[]){stamp(counts_cycles), counts_cycles}, 8, 2, file);
    return file;
}

static void log_load(FILE *file, int counts_cycles, uintptr_t address, const char *name, uint64_t index)
{
    fwrite((uint32_t[]){0, 56 + strlen(name) + 1 + sizeof loop}, 4, 2, file);
    fwrite((uint64_t[]){stamp(counts_cycles), getpid() * 0x100000001ULL, address, address, sizeof loop, index}, 8, 6,
           file);
    fwrite(name, 1, strlen(name) + 1, file);
    fwrite(loop, 1, sizeof loop, file);
}

int main(int argc, char **argv)
{
    int writes_map = strcmp(argv[argc - 1], "map") == 0, counts_cycles = strcmp(argv[argc - 1], "cycles") == 0;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *file = writes_map ? fopen(path, "w") : begin_dump(counts_cycles);
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    for (int turn = 1; turn <= 2; turn++) {
        const char *name = turn == 1 ? "first" : "second";
        if (writes_map)
            fprintf(file, "%lx %zx %s\n", (uintptr_t)code, sizeof loop, name);
        else
            log_load(file, counts_cycles, (uintptr_t)code, name, turn);
        fflush(file);
        uint64_t end = nanoseconds(CLOCK_THREAD_CPUTIME_ID) + turn * 100000000ULL;
        while (nanoseconds(CLOCK_THREAD_CPUTIME_ID) < end)
            ((void (*)(void))code)();
    }
    printf("%d\n", getpid());
    return 0;
}
