#include "base/pages.h"

#include <string.h>
#include <sys/mman.h>

/* ThreadSanitizer does not see mremap, and would take the next user of the old address for a race. */
#if defined(__SANITIZE_THREAD__)
#define CAN_REMAP false
#else
#define CAN_REMAP true
#endif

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
    if (!old)
        return pages_alloc(size);
    if (CAN_REMAP)
        return advised(mremap(old, old_size, size, MREMAP_MAYMOVE), size);
    void *pages = memcpy(pages_alloc(size), old, old_size);
    pages_free(old, old_size);
    return pages;
}

void pages_prefer_huge(void *memory, size_t size)
{
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE_SIZE;
    if (size >= skipped + HUGE_PAGE_SIZE)
        madvise((char *)memory + skipped, (size - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
}

void pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}
