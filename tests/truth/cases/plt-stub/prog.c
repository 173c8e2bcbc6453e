#include "burn.h"

void nothing(void);

FRAME void caller(void)
{
    FOR_CPU_MS(400) for (int i = 0; i < 100000; i++) nothing();
}

int main(void)
{
    caller();
    return 0;
}
