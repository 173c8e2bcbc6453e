#include "base/pages.h"

#include <sys/mman.h>

enum {
    HUGE_PAGE_SIZE = 2 << 20
};

static void *advised(void *pages, size_t size)
{
    if (pages == MAP_FAILED)
        out_of_memory();
    if (size >= HUGE_PAGE_SIZE)
        madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

static void *map_pages(size_t size, int flags)
{
    return advised(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0), size);
}

void *pages_alloc(size_t size)
{
    return map_pages(size, 0);
}

void *pages_alloc_table(size_t size)
{
    return map_pages(size, size < HUGE_PAGE_SIZE ? MAP_POPULATE : 0);
}

void *pages_grow(void *old, size_t old_size, size_t size)
{
    return old ? advised(mremap(old, old_size, size, MREMAP_MAYMOVE), size) : pages_alloc(size);
}

void pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}
