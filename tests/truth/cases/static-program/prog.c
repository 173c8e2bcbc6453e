#include "burn.h"

FRAME void burn(void)
{
    BURN(300);
}
FRAME void inner(void)
{
    burn();
    NO_TAIL_CALL();
}
FRAME void outer(void)
{
    inner();
    NO_TAIL_CALL();
}

int main(void)
{
    outer();
    return 0;
}
