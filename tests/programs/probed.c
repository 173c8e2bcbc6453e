/* A subject for probes. The tests find lines by the words in capitals. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdbool.h>
#include <stdio.h>
#include <sys/sdt.h>

struct point {
    int x;
    long y;
};

struct shape {
    const char *name;
    char tag[8];
    struct point corner;
    struct shape *next;
    unsigned low : 3;
    unsigned high : 7;
    short sides[4];
    union {
        int whole;
        unsigned char first;
    };
    enum {
        ROUND,
        SQUARE
    } kind;
    bool is_set;
};

int total = 7;
struct point origin = {11, 12};
unsigned short shop_sale_semaphore __attribute__((section(".probes")));

static inline __attribute__((always_inline)) int twice(int value)
{
    total += value; /* INLINED */
    return total * 2;
}

__attribute__((noinline)) long measure(struct shape *shape, int scale, const char *unit)
{
    long area = shape->corner.x * scale;
    struct point copy = shape->corner;

    printf("%s %p\n", unit, (void *)&copy); /* PRINT */
    area += twice(scale);
    puts(shape->name);
    return area + twice(shape->sides[1]); /* LAST */
}

__attribute__((noinline)) int sell(int count, const char *item)
{
    if (shop_sale_semaphore)
        DTRACE_PROBE3(shop, sale, count, item, 42);
    return count + total;
}

__attribute__((noinline)) int forget(int early)
{
    printf("%d\n", early);
    puts("gone"); /* GONE */
    return total;
}

int main(int argc, char **argv)
{
    struct shape inner = {.name = "inner", .corner = {-3, 4}};
    struct shape outer = {"outer", "tagged", {5, -6}, &inner, 5, 99, {1, 2, 3, 4}, {258}, SQUARE, true};
    measure(&outer, argc + 2, argv[0]);
    sell(argc - 10, argv[0]);
    return forget(argc) == 0;
}
