/* Causes events whose number, addresses and callers are known. It prints the address of the pages that it touches. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

enum {
    PAGES = 50,
    PAGE_SIZE = 4096,
    WRITES = 37,
    CLOSES = 5
};

volatile long watched;

KEPT static void touch(volatile char *pages)
{
    for (long i = 0; i < PAGES; i++)
        pages[i * PAGE_SIZE] = 1;
}

KEPT static void write_watched(void)
{
    for (int i = 0; i < WRITES; i++)
        watched = i;
}

KEPT static void close_nothing(void)
{
    for (int i = 0; i < CLOSES; i++)
        close(1000 + i);
}

int main(void)
{
    char *pages = mmap(NULL, PAGES * PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    touch(pages);
    write_watched();
    close_nothing();
    printf("%p\n", (void *)pages);
    return 0;
}
