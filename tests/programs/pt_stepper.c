/* pt_stepper PROGRAM: runs the program to its first breakpoint, and from there single-steps all its threads.
 * Prints its /proc/PID/maps, a blank line, and for each instruction: the thread, the address, the first sixteen bytes
 * there, and the word on top of the stack. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_maps(pid_t pid)
{
    char line[4096];
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "r");
    while (maps && fgets(line, sizeof line, maps))
        fputs(line, stdout);
    putchar('\n');
}

static unsigned long word_at(pid_t tid, unsigned long address)
{
    return (unsigned long)ptrace(PTRACE_PEEKDATA, tid, address, 0);
}

static void print_instruction(pid_t tid)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, 0, &registers))
        return;
    printf("%d %llx %016lx%016lx %lx\n", tid, registers.rip, __builtin_bswap64(word_at(tid, registers.rip)),
           __builtin_bswap64(word_at(tid, registers.rip + 8)), word_at(tid, registers.rsp));
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    pid_t child = fork();
    if (!child) {
        personality(ADDR_NO_RANDOMIZE);
        if (!ptrace(PTRACE_TRACEME, 0, 0, 0))
            execv(argv[1], argv + 1);
        _exit(1);
    }
    int status;
    if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status))
        return 1;
    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    ptrace(PTRACE_CONT, child, 0, 0);
    if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status))
        return 1;
    print_maps(child);
    for (pid_t tid = child; tid > 0; tid = waitpid(-1, &status, __WALL)) {
        if (!WIFSTOPPED(status))
            continue;
        print_instruction(tid);
        ptrace(PTRACE_SINGLESTEP, tid, 0, 0);
    }
    return 0;
}
