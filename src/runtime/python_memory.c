#include "runtime/python_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/proc_status.h"

#define SPANS_PER_CALL 256

struct live_memory {
    pid_t pid;
    int fd; /* of /proc/PID/mem, once process_vm_readv has been refused */
};

static size_t read_file(int fd, const struct python_span *spans, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ssize_t size = pread(fd, spans[i].bytes, spans[i].size, (off_t)spans[i].address);
        if (size != (ssize_t)spans[i].size) {
            errno = size == 0 ? ESRCH : EFAULT;
            return i;
        }
    }
    return count;
}

static size_t read_in_one_call(pid_t pid, const struct python_span *spans, size_t count)
{
    struct iovec local[SPANS_PER_CALL], remote[SPANS_PER_CALL];
    if (!count)
        return 0;
    for (size_t i = 0; i < count; i++) {
        local[i] = (struct iovec){spans[i].bytes, spans[i].size};
        remote[i] = (struct iovec){(void *)spans[i].address, spans[i].size}; /* NOLINT(performance-no-int-to-ptr) */
    }
    ssize_t size = process_vm_readv(pid, local, count, remote, count, 0);
    if (size < 0)
        return 0;
    size_t filled = 0;
    for (size_t left = (size_t)size; filled < count && spans[filled].size <= left; filled++)
        left -= spans[filled].size;
    errno = EFAULT;
    return filled;
}

/* Sandboxes forbid the system call more often than the file. Keeps errno. */
static bool fall_back_to_file(struct live_memory *memory)
{
    int refusal = errno;
    if (refusal != ENOSYS && refusal != EPERM)
        return false;
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", memory->pid);
    memory->fd = open(path, O_RDONLY | O_CLOEXEC);
    errno = refusal;
    return memory->fd >= 0;
}

static size_t read_live(void *context, const struct python_span *spans, size_t count)
{
    struct live_memory *memory = context;
    size_t done = 0;
    while (done < count && memory->fd < 0) {
        size_t wanted = min_u64(count - done, SPANS_PER_CALL);
        size_t filled = read_in_one_call(memory->pid, spans + done, wanted);
        done += filled;
        if (filled < wanted && !fall_back_to_file(memory))
            return done;
    }
    return done + read_file(memory->fd, spans + done, count - done);
}

struct python_memory python_memory_open(pid_t pid)
{
    struct live_memory memory = {.pid = pid, .fd = -1};
    return (struct python_memory){read_live, xmemdup(&memory, sizeof memory)};
}

void python_memory_close(struct python_memory *memory)
{
    struct live_memory *live = memory->context;
    if (live && live->fd >= 0)
        close(live->fd);
    free(live);
    *memory = (struct python_memory){0};
}

pid_t python_memory_inner_tid(pid_t pid, pid_t tid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/status", pid, tid);
    AUTO_FREE char *status = NULL;
    error_free(file_read(path, LARGEST_STATUS, &status, NULL));
    return (pid_t)proc_status_last_number(status, "\nNSpid:", tid);
}
