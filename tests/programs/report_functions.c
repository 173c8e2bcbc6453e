/* Gives the made-up recordings of the report's tests their symbols. It is never run. */
static volatile long sink;

static inline __attribute__((always_inline)) void helper(void)
{
    sink *= 3;
}

#define FUNCTION(name)                                                                                                 \
    __attribute__((noinline)) void name(void)                                                                          \
    {                                                                                                                  \
        sink += __LINE__;                                                                                              \
    }

FUNCTION(parse)
FUNCTION(scan)
FUNCTION(emit)
FUNCTION(descend)

/* Its first instruction belongs to helper. */
__attribute__((noinline)) void host(void)
{
    helper();
}

int main(void)
{
    return (int)sink;
}
