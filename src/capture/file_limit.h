/* Raises the limit on open files while counters are open, of which each takes one. It goes back down afterwards, so
 * that no later command runs under a limit that its user did not choose. */
#pragma once

#include <sys/resource.h>

/* A zeroed one has nothing to restore. */
struct file_limit {
    struct rlimit earlier;
};

static inline struct file_limit file_limit_raise(void)
{
    struct file_limit limit = {0};
    if (getrlimit(RLIMIT_NOFILE, &limit.earlier) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.earlier.rlim_max, limit.earlier.rlim_max});
    return limit;
}

static inline void file_limit_restore(struct file_limit *limit)
{
    if (limit->earlier.rlim_max)
        setrlimit(RLIMIT_NOFILE, &limit->earlier);
    *limit = (struct file_limit){0};
}
