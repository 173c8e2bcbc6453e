#include "binary/running_kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "binary/elf_file.h"

enum {
    LARGEST_LISTING = 1 << 20,
    LARGEST_SYMBOL_LIST = 1 << 28
};

struct build_id running_kernel_build_id(void)
{
    struct build_id id = {0};
    AUTO_FREE char *notes = NULL;
    size_t size = 0;
    error_free(file_read("/sys/kernel/notes", LARGEST_LISTING, &notes, &size));
    elf_notes_build_id(cursor_over(notes, size), 4, &id);
    return id;
}

bool running_kernel_has_release(const char *os_release)
{
    struct utsname system;
    return os_release && uname(&system) == 0 && text_equals(system.release, os_release);
}

bool running_kernel_shows_addresses(void)
{
    /* Several lines are needed, since the first per-CPU symbols truly are at zero. */
    char start[1024] = {0};
    AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, start, sizeof start - 1) <= 0)
        return false;
    for (const char *line = start; line; line = strchr(line + 1, '\n'))
        if (strtoull(line, NULL, 16))
            return true;
    return false;
}

uint64_t running_kernel_data_end(void)
{
    AUTO_FREE char *symbols = NULL;
    error_free(file_read("/proc/kallsyms", LARGEST_SYMBOL_LIST, &symbols, NULL));
    const char *line = symbols ? strstr(symbols, " _edata\n") : NULL;
    while (line && line != symbols && line[-1] != '\n')
        line--;
    return line ? strtoull(line, NULL, 16) : 0;
}

char *running_kernel_layout(void)
{
    AUTO_FREE char *boot = file_read_line("/proc/sys/kernel/random/boot_id");
    if (!boot)
        return NULL;
    CLEANUP(output_free) struct output layout = {0};
    output_text(&layout, boot);

    AUTO_FREE char *modules = NULL;
    error_free(file_read("/proc/modules", LARGEST_LISTING, &modules, NULL));
    for (char *rest = modules; rest;) {
        /* The counts of users, between the size and the address, change all the time. */
        char name[64];
        char size[24];
        char address[24];
        if (sscanf(strsep(&rest, "\n"), "%63s %23s %*s %*s %*s %23s", name, size, address) == 3)
            output_printf(&layout, " %s %s %s", name, size, address);
    }
    return xstrdup(output_string(&layout));
}
