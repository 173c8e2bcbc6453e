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

void *pages_alloc(size_t size)
{
    return advised(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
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
