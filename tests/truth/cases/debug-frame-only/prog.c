#include "burn.h"

FRAME void burn(char *aligned, char *variable)
{
    BURN(300);
}
FRAME void realigned(int size)
{
    char aligned[64] __attribute__((aligned(64)));
    char variable[size];
    burn(aligned, variable);
    NO_TAIL_CALL();
}

int main(int count, char **arguments)
{
    realigned(count * 100);
    return 0;
}
