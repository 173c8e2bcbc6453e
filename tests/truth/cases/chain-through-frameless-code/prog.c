#include "burn.h"

FRAME void burn(void)
{
    BURN(300);
}
FRAME void descend(int depth)
{
    volatile char pad[4000];
    pad[0] = 1;
    if (depth > 1)
        descend(depth - 1);
    else
        burn();
    pad[sizeof pad - 1] = pad[0];
}
FRAME __attribute__((optimize("omit-frame-pointer"))) void frameless(void)
{
    descend(20);
    NO_TAIL_CALL();
}
FRAME void outer(void)
{
    frameless();
    NO_TAIL_CALL();
}

int main(void)
{
    outer();
    return 0;
}
