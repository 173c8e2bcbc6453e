/* Spends equal time at the end of three chains of calls. Build it with frame pointers: only two functions lack one. */
#include "../truth/burn.h"

#define FRAMELESS FRAME __attribute__((optimize("omit-frame-pointer")))

FRAME void framed_leaf(void)
{
    BURN(150);
}
FRAME void framed_caller(void)
{
    framed_leaf();
    NO_TAIL_CALL();
}

FRAMELESS void frameless_leaf(void)
{
    SPIN(300000);
}
FRAME void leaf_caller(void)
{
    FOR_CPU_MS(150) frameless_leaf();
}

FRAME void callback(void)
{
    BURN(150);
}
FRAMELESS void frameless_middle(void)
{
    callback();
    NO_TAIL_CALL();
}
FRAME void middle_caller(void)
{
    frameless_middle();
    NO_TAIL_CALL();
}

int main(void)
{
    framed_caller();
    leaf_caller();
    middle_caller();
    return 0;
}
