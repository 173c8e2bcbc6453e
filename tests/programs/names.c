/* Spends its time in `inner`, inlined into `outer`. It has a PLT stub for getpagesize. */
#include <unistd.h>

#include "../truth/burn.h"

INLINE void inner(void)
{
    SPIN(100000) /* the hot line */
}

static FRAME void outer(void)
{
    FOR_CPU_MS(40) inner();
}

FRAME void exported(void)
{
    outer();
    NO_TAIL_CALL();
}

int main(int count, char **arguments)
{
    exported();
    return count > 1 && arguments[1][0] == getpagesize();
}
