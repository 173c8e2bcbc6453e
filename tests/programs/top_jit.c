/* Runs an endless loop from anonymous memory, under the name first_code. At each SIGUSR1 it makes the next code, and
 * only then names it in its perf map: later_code lies elsewhere, and replacing_code where the first lay. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifdef __aarch64__
static const char endless_loop[] = {0, 0, 0, 0x14};
#else
static const char endless_loop[] = {(char)0xeb, (char)0xfe};
#endif

static const char *const names[] = {"first_code", "later_code", "replacing_code"};
static sigjmp_buf next_code;
static volatile int turn;

static void leave_loop(int number)
{
    turn++;
    siglongjmp(next_code, number);
}

int main(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    char *memory = mmap(NULL, 128, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || memory == MAP_FAILED)
        return 1;
    signal(SIGUSR1, leave_loop);
    sigsetjmp(next_code, 1);
    char *code = memory + turn % 2 * 64;
    memcpy(code, endless_loop, sizeof endless_loop);
    __builtin___clear_cache(code, code + sizeof endless_loop);
    fprintf(map, "%lx 40 %s\n", (unsigned long)code, names[turn % 3]);
    puts("ready");
    fflush(NULL);
    ((void (*)(void))code)();
}
