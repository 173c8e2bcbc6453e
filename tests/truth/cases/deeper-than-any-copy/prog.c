#include "burn.h"

FRAME void burn(void)
{
    BURN(300);
}

FRAME void descend(int depth)
{
    volatile char pad[1024];
    pad[0] = 1;
    if (depth > 1)
        descend(depth - 1);
    else
        burn();
    pad[1023] = pad[0];
}

int main(void)
{
    descend(400);
    return 0;
}
