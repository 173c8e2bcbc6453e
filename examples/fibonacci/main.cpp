// Usage: fibonacci [N]
#include <cstdio>
#include <cstdlib>

#include "fibonacci.h"

int main(int argc, char **argv)
{
    const int n = argc > 1 ? std::atoi(argv[1]) : 41;
    std::printf("fibonacci(%d) = %ld\n", n, fibonacci(n));
}
