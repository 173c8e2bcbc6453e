/* A preloaded library that stands in for the driver of a hardware trace, in perf as in sear.
 *
 * An event of the type TRACE_TYPE opens as a dummy, and its ring and AUX area are plain memory. Buffer N, counted in
 * the order of mapping, is fed with the files records.N and trace.N of the folder TRACE_FOLDER; fed.N appears when all
 * of the trace is in. As with the real drivers, a full AUX area stops the event until it is enabled again, and one that
 * is mapped read-only is overwritten, with a head that is only an offset. After each snapshot comes more.N, if it is
 * there. With TRACE_LOSS, that many bytes are dropped at each stop. Whole CPUs are refused, as for a plain user.
 * The file `log` gets the filters and the sizes of the AUX areas. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum {
    DESCRIPTORS = 1024,
    CHUNK = 1000
};

static struct unit {
    int number, overwrites;
    uint64_t id, fields;
    struct perf_event_mmap_page *control;
    char *area;
    atomic_int enablings;
} * units[DESCRIPTORS]; /* never freed, since a feeder may outlast the recording */
static int buffer_count;

__attribute__((constructor)) static void spare_children(void)
{
    unsetenv("LD_PRELOAD");
}

static struct unit *unit_of(long fd)
{
    return fd >= 0 && fd < DESCRIPTORS ? units[fd] : NULL;
}

static FILE *open_file(const char *name, int number, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, number < 0 ? "%s/%s" : "%s/%s.%d", getenv("TRACE_FOLDER"), name, number);
    return fopen(path, mode);
}

static void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    FILE *log = open_file("log", -1, "a");
    vfprintf(log, format, arguments);
    fclose(log);
    va_end(arguments);
}

/* Every record ends with the event's id. */
static void put_record(struct unit *unit, uint64_t *words)
{
    struct perf_event_mmap_page *control = unit->control;
    size_t count = (words[0] >> 48) / 8;
    words[count - 1] = unit->id;
    uint64_t *ring = (uint64_t *)((char *)control + control->data_offset);
    for (size_t i = 0; i < count; i++)
        ring[(control->data_head / 8 + i) % (control->data_size / 8)] = words[i];
    __atomic_store_n(&control->data_head, control->data_head + count * 8, __ATOMIC_RELEASE);
}

static void put_records(struct unit *unit)
{
    FILE *file = open_file("records", unit->number, "r");
    for (uint64_t words[1024]; file && fread(words, 8, 1, file) && fread(words + 1, (words[0] >> 48) - 8, 1, file);)
        put_record(unit, words);
    if (file)
        fclose(file);
}

static void report_loss(struct unit *unit)
{
    uint64_t words[8] = {0, unit->control->aux_head, 0, PERF_AUX_FLAG_TRUNCATED};
    uint64_t count =
        4 + __builtin_popcountll(unit->fields & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)) + 1;
    words[0] = PERF_RECORD_AUX | count * 8 << 48;
    put_record(unit, words);
}

static void await_enabling(struct unit *unit, int enablings)
{
    while (unit->enablings == enablings)
        usleep(500);
}

static void put_trace(struct unit *unit, const char *name)
{
    struct perf_event_mmap_page *control = unit->control;
    FILE *file = open_file(name, unit->number, "r");
    char chunk[CHUNK];
    for (size_t size; file && (size = fread(chunk, 1, sizeof chunk, file));) {
        for (int enablings; enablings = unit->enablings,
                            !unit->overwrites && control->aux_head + size - control->aux_tail > control->aux_size;) {
            if (getenv("TRACE_LOSS")) {
                report_loss(unit);
                // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker)
                fseek(file, atol(getenv("TRACE_LOSS")), SEEK_CUR);
                size = fread(chunk, 1, sizeof chunk, file);
            }
            await_enabling(unit, enablings);
        }
        for (size_t i = 0; i < size; i++)
            unit->area[(control->aux_head + i) % control->aux_size] = chunk[i];
        uint64_t head = control->aux_head + size;
        __atomic_store_n(&control->aux_head, unit->overwrites ? head % control->aux_size : head, __ATOMIC_RELEASE);
    }
    if (file)
        fclose(file);
}

static void *feed(void *argument)
{
    struct unit *unit = argument;
    put_records(unit);
    put_trace(unit, "trace");
    int enablings = unit->enablings;
    fclose(open_file("fed", unit->number, "w"));
    if (unit->overwrites) {
        await_enabling(unit, enablings);
        put_trace(unit, "more");
        fclose(open_file("fed-more", unit->number, "w"));
    }
    return NULL;
}

long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number != SYS_perf_event_open)
        return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    if ((int)words[1] == -1)
        return errno = EACCES, -1;

    struct perf_event_attr attr = *(struct perf_event_attr *)words[0];
    int is_traced = attr.type == (unsigned)atoi(getenv("TRACE_TYPE"));
    attr.size = sizeof attr;
    if (is_traced) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_DUMMY;
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PHYS_ADDR;
    }
    long fd = REAL(syscall)(number, &attr, words[1], words[2], words[3], words[4]);
    if (is_traced && fd >= 0 && fd < DESCRIPTORS) {
        units[fd] = calloc(1, sizeof *units[fd]);
        units[fd]->fields = attr.sample_type;
        REAL(ioctl)((int)fd, PERF_EVENT_IOC_ID, &units[fd]->id);
    }
    return fd;
}

int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    int result = REAL(fcntl)(fd, command, va_arg(arguments, long));
    va_end(arguments);
    if (command == F_DUPFD_CLOEXEC && result >= 0 && result < DESCRIPTORS)
        units[result] = unit_of(fd);
    return result;
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

int close(int fd)
{
    if (unit_of(fd))
        units[fd] = NULL;
    return REAL(close)(fd);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    long argument = va_arg(arguments, long);
    va_end(arguments);
    if (request == PERF_EVENT_IOC_SET_OUTPUT && unit_of((int)argument))
        return 0;
    if (request == PERF_EVENT_IOC_SET_FILTER && unit_of(fd))
        return note("filter: %s\n", (const char *)argument), 0;
    if (request == PERF_EVENT_IOC_ENABLE && unit_of(fd))
        units[fd]->enablings++;
    return REAL(ioctl)(fd, request, argument);
}

/* The made-up time stamp counter runs at 2 GHz. */
static void start_ring(struct unit *unit, void *memory, size_t size)
{
    unit->control = memory;
    unit->control->data_offset = (uint64_t)getpagesize();
    unit->control->data_size = size - (uint64_t)getpagesize();
    unit->control->cap_user_time = unit->control->cap_user_time_zero = 1;
    unit->control->time_mult = unit->control->time_shift = 1;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    struct unit *unit = unit_of(fd);
    if (!unit)
        return REAL(mmap)(address, size, protection, flags, fd, offset);
    if (offset && (offset != (off_t)unit->control->aux_offset || size != unit->control->aux_size || size & (size - 1) ||
                   unit->control->aux_offset < unit->control->data_offset + unit->control->data_size))
        return errno = EINVAL, MAP_FAILED;
    void *memory = REAL(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!offset) {
        start_ring(unit, memory, size);
        return memory;
    }
    unit->area = memory;
    unit->overwrites = !(protection & PROT_WRITE);
    unit->number = buffer_count++;
    note("area: %zu %s\n", size, unit->overwrites ? "overwritten" : "drained");

    /* The feeder must take none of the program's signals. */
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier);
    pthread_create(&(pthread_t){0}, NULL, feed, unit);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return memory;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));

int munmap(void *address, size_t size)
{
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        if (units[fd] && (address == units[fd]->control || address == units[fd]->area))
            return 0;
    return REAL(munmap)(address, size);
}

/* perf records Intel PT only if it finds Intel's name where it has formatted the processor's vendor. */
int vsnprintf(char *text, size_t size, const char *format, va_list arguments)
{
    int length = REAL(vsnprintf)(text, size, format, arguments);
    if (size && strncmp(text, "AuthenticAMD,", strlen("AuthenticAMD,")) == 0)
        memcpy(text, "GenuineIntel", strlen("GenuineIntel"));
    return length;
}

int __vsnprintf_chk(char *text, size_t size, int level, size_t room, const char *format, va_list arguments)
{
    return vsnprintf(text, size, format, arguments);
}
