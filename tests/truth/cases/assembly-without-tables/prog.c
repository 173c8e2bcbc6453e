#include "burn.h"

void bare_outer(void);

FRAME void caller(void)
{
    FOR_CPU_MS(300) bare_outer();
}

int main(void)
{
    caller();
    return 0;
}
