#include "burn.h"
#include <string.h>
#include <sys/mman.h>

typedef void generated(void (*callee)(void));

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const unsigned char framed[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
/* push %rbx; call *%rdi; pop %rbx; ret */
static const unsigned char frameless[] = {0x53, 0xff, 0xd7, 0x5b, 0xc3};

static generated *generate(const unsigned char *code, size_t size)
{
    return memcpy(mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), code, size);
}

FRAME void spin(void)
{
    BURN(200);
}
FRAME void run_framed(void)
{
    generate(framed, sizeof framed)(spin);
    NO_TAIL_CALL();
}
FRAME void run_frameless(void)
{
    generate(frameless, sizeof frameless)(spin);
    NO_TAIL_CALL();
}

int main(void)
{
    run_framed();
    run_frameless();
    return 0;
}
