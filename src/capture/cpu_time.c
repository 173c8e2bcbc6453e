#include "capture/cpu_time.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    READING_INTERVAL_MS = 100,
    STAT_SIZE_LIMIT = 4096,
    BLANKS_FROM_NAME_TO_TIMES = 12 /* proc(5): the name is field 2, utime 14 and stime 15 */
};

static bool take_microseconds(char **fields, uint64_t *microseconds)
{
    uint64_t ticks;
    if (!*fields || !text_to_u64(strsep(fields, " "), &ticks))
        return false;
    *microseconds = ticks * 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return true;
}

static bool read_times(struct timed_task *task)
{
    AUTO_FREE char *path = task->is_process ? xasprintf("/proc/%d/stat", task->id)
                                            : xasprintf("/proc/%d/task/%d/stat", task->id, task->id);
    AUTO_FREE char *text = NULL;
    CLEANUP(error_freep) struct error *error = file_read(path, STAT_SIZE_LIMIT, &text, NULL);
    char *fields = error ? NULL : strrchr(text, ')');
    for (int i = 0; i < BLANKS_FROM_NAME_TO_TIMES; i++)
        strsep(&fields, " ");
    struct cpu_time now;
    if (!take_microseconds(&fields, &now.user_us) || !take_microseconds(&fields, &now.kernel_us))
        return false;
    task->last.user_us = max_u64(task->last.user_us, now.user_us);
    task->last.kernel_us = max_u64(task->last.kernel_us, now.kernel_us);
    return true;
}

static void follow(struct cpu_watch *watch, const id_set *ids, bool are_processes)
{
    vec_foreach (id, ids) {
        struct timed_task task = {*id, are_processes};
        if (!read_times(&task))
            continue;
        task.first = task.last;
        vec_push(&watch->tasks, task);
    }
}

void cpu_watch_start(struct cpu_watch *watch, const struct target *target)
{
    follow(watch, &target->processes, true);
    follow(watch, &target->threads, false);
}

void cpu_watch_refresh(struct cpu_watch *watch)
{
    uint64_t now = monotonic_ms();
    if (now - watch->read_at_ms < READING_INTERVAL_MS)
        return;
    watch->read_at_ms = now;
    vec_foreach (task, &watch->tasks)
        read_times(task);
}

struct cpu_time cpu_watch_read(struct cpu_watch *watch)
{
    struct cpu_time used = {0};
    vec_foreach (task, &watch->tasks) {
        read_times(task);
        used.user_us += task->last.user_us - task->first.user_us;
        used.kernel_us += task->last.kernel_us - task->first.kernel_us;
    }
    return used;
}

struct cpu_time cpu_watch_finish(struct cpu_watch *watch)
{
    struct cpu_time used = cpu_watch_read(watch);
    vec_free(&watch->tasks);
    return used;
}
