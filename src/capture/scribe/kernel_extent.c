#include "capture/scribe/kernel_extent.h"

#include <fcntl.h>
#include <string.h>

#include "base/arch.h"
#include "base/file.h"
#include "binary/running_kernel.h"

enum {
    PAGE = 4096,
    LONGEST_SEARCH = 16 * PAGE /* the per-CPU symbols may come first */
};

/* The start of the first line with that ending, near the start of the file. The caller frees it. NULL for none. */
static char *find_early_line(const char *path, const char *ending)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *text = xmalloc(LONGEST_SEARCH + PAGE);
    for (size_t size = 0; size < LONGEST_SEARCH;) {
        ssize_t count = read(fd, text + size, PAGE);
        if (count <= 0)
            break;
        size += (size_t)count;
        const char *end = memmem(text, size, ending, strlen(ending));
        if (!end)
            continue;
        const char *previous = memrchr(text, '\n', (size_t)(end - text)), *line = previous ? previous + 1 : text;
        return xstrndup(line, (size_t)(end - line));
    }
    return NULL;
}

/* On x86 it reaches from _text to _etext. Without CAP_SYS_ADMIN its bounds read as zero, and so does this. */
static uint64_t size_of_code(void)
{
    const enum arch host = ARCH_HOST;
    AUTO_FREE char *line = host == ARCH_X86_64 ? find_early_line("/proc/iomem", " : Kernel code\n") : NULL;
    if (!line)
        return 0;
    char *rest;
    uint64_t first = strtoull(line, &rest, 16), last = *rest == '-' ? strtoull(rest + 1, NULL, 16) : 0;
    return last > first ? last + 1 - first : 0;
}

struct running_kernel kernel_find_extent(void)
{
    uint64_t size = size_of_code();
    AUTO_FREE char *line = size ? find_early_line("/proc/kallsyms", " _text\n") : NULL;
    uint64_t start = line ? strtoull(line, NULL, 16) : 0;
    struct running_kernel kernel;
    if (start)
        kernel = (struct running_kernel){.build_id = running_kernel_build_id(),
                                         .start_symbol = "_text",
                                         .text_start = start,
                                         .text_end = start + size};
    else
        kernel_describe_running(&kernel);
    return kernel;
}
