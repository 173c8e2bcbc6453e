/* walk -i FILE: the limit for any analysis. It hops over the record headers of a perf.data file on one thread, and
 * prints how many there are. Compressed records stay packed. With "-" it only drains its standard input. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct file_header {
    uint64_t magic, size, attribute_size, attributes_offset, attributes_size, data_offset, data_size;
};

static int drain(void)
{
    char buffer[1 << 16];
    ssize_t got;
    while ((got = read(STDIN_FILENO, buffer, sizeof buffer)) > 0)
        continue;
    return got < 0;
}

static size_t count_records(const char *at, const char *end)
{
    size_t count = 0;
    for (struct perf_event_header header; end - at >= (long)sizeof header; at += header.size, count++) {
        memcpy(&header, at, sizeof header);
        if (header.size < sizeof header || header.size > end - at)
            break;
    }
    return count;
}

int main(int count, char **arguments)
{
    const char *path = arguments[count - 1];
    if (strcmp(path, "-") == 0)
        return drain();

    int fd = open(path, O_RDONLY);
    struct stat status;
    struct file_header header;
    if (fd < 0 || fstat(fd, &status) != 0 || read(fd, &header, sizeof header) != sizeof header)
        return 1;
    size_t size = (size_t)status.st_size;
    const char *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (file == MAP_FAILED || header.data_offset > size || header.data_size > size - header.data_offset)
        return 1;
    printf("%zu\n", count_records(file + header.data_offset, file + header.data_offset + header.data_size));
    return 0;
}
