/* A few hundred bytes of code with much to describe: inlining, a split function, a frame of varying size, a PLT stub,
 * a mangled name and some types. It is compiled and never run. */
#include <stdint.h>

struct node {
    struct node *next;
    union {
        const char *name;
        volatile int16_t numbers[3];
    };
    enum {
        RED,
        BLACK
    } colour : 1;
    double weight;
};

int elsewhere(void *, ...);
__attribute__((cold)) void complain(void);
int count(const struct node *node) __asm__("_ZN4tree5countIiEEiPKNS_4nodeE");

static inline __attribute__((always_inline)) int weigh(const struct node *node)
{
    if (node->colour == RED)
        complain();
    return (int)node->weight;
}

static inline __attribute__((always_inline)) int weigh_two(const struct node *node)
{
    return weigh(node) + weigh(node->next);
}

int count(const struct node *node)
{
#ifdef WITH_EXPRESSION
    /* The CFA is the stack pointer plus 16, by way of dup, swap, drop, a branch, a load and some arithmetic. */
    __asm__(".cfi_escape 0x0f, 21, 0x77, 0, 0x12, 0x06, 0x16, 0x16, 0x13, 0x31, 0x28, 1, 0, 0x96, 0x38, 0x32, 0x1e,"
            "0x31, 0x1b, 0x30, 0x24, 0x22, 0x96");
#endif
    return node ? weigh_two(node) * count(node->next) : 0;
}

int with_room(unsigned size, struct node first)
{
    _Alignas(64) char aligned[64];
    char room[size];
    return elsewhere(room, aligned) + count(&first);
}
