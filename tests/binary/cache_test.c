#include "unit.h"

#include <fcntl.h>

#include "base/file.h"
#include "binary/cache.h"

static void make_sparse(const char *path, off_t size, time_t last_use)
{
    AUTO_CLOSE int fd = open(path, O_CREAT | O_WRONLY, 0600);
    assert_int_equal(ftruncate(fd, size), 0);
    assert_int_equal(futimens(fd, (struct timespec[]){{last_use}, {last_use}}), 0);
}

TEST(entries_unused_for_longest_go_when_the_cache_is_full)
{
    char home[] = "/tmp/sear-cache-XXXXXX";
    assert_non_null(mkdtemp(home));
    assert_int_equal(setenv("XDG_CACHE_HOME", home, 1) || chdir(home) || mkdir("sear", 0700), 0);
    make_sparse("sear/older", 300 << 20, 1000);
    make_sparse("sear/newer", 300 << 20, 2000);

    const size_t size = 8 << 20;
    AUTO_FREE void *content = xcalloc(1, size);
    struct cache_key key = {"test", 1, "key", 3};
    cache_store(&key, &(struct iovec){content, size}, 1);
    CLEANUP(cache_release) struct cache_entry entry;
    assert_true(cache_load(&key, &entry));
    assert_int_equal(entry.size, size);
    assert_int_not_equal(access("sear/older", F_OK), 0);
    assert_int_equal(access("sear/newer", F_OK), 0);

    AUTO_FREE char *removal = xasprintf("rm -r %s", home);
    assert_int_equal(system(removal), 0); /* NOLINT(cert-env33-c) */
}

RUN_TESTS(cmocka_unit_test(entries_unused_for_longest_go_when_the_cache_is_full))
