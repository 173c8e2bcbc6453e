// A subject for probes on C++ names. It also calls fibonacci itself, in a thread and in a child.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "../../examples/fibonacci/fibonacci.h"

#define KEPT __attribute__((noinline, used))

namespace shop
{
struct Item {
    int code = 17;
};

struct Cart : Item {
    long prices[2][3] = {{1, 2, 3}, {4, 5, 6}};
    KEPT long add(int count)
    {
        return prices[0][0] += count;
    }
    KEPT long add(const char *name, const Item &other)
    {
        return prices[0][1] += *name + other.code;
    }
    KEPT long operator+(int extra) const
    {
        return prices[1][2] + extra;
    }
};

template <typename T> KEPT T halve(T value)
{
    return value / 2;
}
} // namespace shop

int main(int argc, char **argv)
{
    shop::Cart cart;
    long sum = cart.add(argc) + cart.add(argv[0], cart) + (cart + argc) + shop::halve(argc) + shop::halve(8L * argc);
    fibonacci(20);
    std::thread(fibonacci, 10).join();
    if (fork() == 0)
        _exit(fibonacci(9) == 0);
    wait(nullptr);
    return sum == 0;
}
