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
    return node ? weigh_two(node) * count(node->next) : 0;
}

int with_room(unsigned size, struct node first)
{
    _Alignas(64) char aligned[64];
    char room[size];
    return elsewhere(room, aligned) + count(&first);
}
