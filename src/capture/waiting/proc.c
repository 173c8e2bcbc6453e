#include "capture/waiting/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/proc_status.h"
#include "base/text.h"

enum {
    PATH_SIZE = 64,
    TEXT_SIZE = 512
};

static int open_file(struct thread_id thread, const char *name)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread.pid, thread.tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* A wait may last only microseconds, so this makes no call that it can spare. */
static bool read_text(int fd, char text[static TEXT_SIZE])
{
    ssize_t size = fd < 0 ? -1 : pread(fd, text, TEXT_SIZE - 1, 0);
    text[size < 0 ? 0 : size] = '\0';
    return size > 0;
}

/* Empty if it cannot be read. */
static char *read_start(struct thread_id thread, const char *name, char text[static TEXT_SIZE])
{
    AUTO_CLOSE int fd = open_file(thread, name);
    read_text(fd, text);
    return text;
}

int proc_open_thread(struct thread_id thread)
{
    return open_file(thread, "syscall");
}

static uint64_t take_last_number(char *text)
{
    char *blank = strrchr(text, ' ');
    if (!blank)
        return 0;
    *blank = '\0';
    return strtoull(blank + 1, NULL, 16);
}

/* A zombie's files belong to root, so being refused does not tell that a thread lives. */
static enum thread_finding find_by_state(struct thread_id thread)
{
    char text[TEXT_SIZE];
    const char *after_name = strrchr(read_start(thread, "stat", text), ')');
    if (!after_name || text_starts_with(after_name, ") Z") || text_starts_with(after_name, ") X"))
        return THREAD_GONE;
    return text_starts_with(after_name, ") R") ? THREAD_AWAKE : THREAD_FORBIDDEN;
}

enum thread_finding proc_find_thread(struct thread_id thread, int fd, uint64_t *stack_pointer, uint64_t *address)
{
    char text[TEXT_SIZE];
    if (!read_text(fd, text) && !*read_start(thread, "syscall", text))
        return find_by_state(thread);
    if (text_starts_with(text, "running"))
        return THREAD_AWAKE;
    *address = take_last_number(text);
    *stack_pointer = take_last_number(text);
    /* The kernel's workers for io_uring have no user registers either, but live. */
    return *stack_pointer || find_by_state(thread) != THREAD_GONE ? THREAD_BLOCKED : THREAD_GONE;
}

size_t proc_copy_stack(struct thread_id thread, uint64_t stack_pointer, void *copy, size_t capacity)
{
    const struct iovec local = {copy, capacity};
    const struct iovec remote = {(void *)(uintptr_t)stack_pointer, capacity}; /* NOLINT(performance-no-int-to-ptr) */
    ssize_t size = process_vm_readv(thread.tid, &local, 1, &remote, 1, 0);
    return size < 0 ? 0 : (size_t)size;
}

bool proc_read_run_delay(struct thread_id thread, uint64_t *delay)
{
    char text[TEXT_SIZE];
    const char *second = strchr(read_start(thread, "schedstat", text), ' ');
    if (second)
        *delay = strtoull(second, NULL, 10);
    return second != NULL;
}

int32_t proc_process_of(int32_t tid)
{
    char text[TEXT_SIZE];
    return (int32_t)proc_status_last_number(read_start((struct thread_id){tid, tid}, "status", text), "\nTgid:", 0);
}
