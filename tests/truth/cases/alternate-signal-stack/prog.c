#include "burn.h"
#include <signal.h>
#include <unistd.h>

static char alternate[1 << 16];

FRAME void burn(void)
{
    BURN(300);
}
FRAME void on_signal(int number)
{
    burn();
    _exit(0);
}
FRAME void faulting(void)
{
    getpid(); /* so that it has a frame */
    __builtin_trap();
}
FRAME void outer(void)
{
    faulting();
    NO_TAIL_CALL();
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    outer();
    return 1;
}
