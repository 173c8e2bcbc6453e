#include "unit.h"

#include <elf.h>
#include <fcntl.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "binary/fingerprint.h"

/* Recordings hold it, so it may never change. */
static uint64_t promised_fingerprint(const struct elf_file *file)
{
    return FINGERPRINT_UNKNOWN | XXH3_64bits(file->bytes, file->size) >> 16;
}

static void overwrite(int fd, char byte)
{
    assert_int_equal(pwrite(fd, &byte, 1, 9 << 20), 1);
}

TEST(a_large_file_is_hashed_again_only_once_its_status_changes)
{
    char home[] = "/tmp/sear-fingerprint-XXXXXX";
    assert_non_null(mkdtemp(home));
    assert_int_equal(setenv("XDG_CACHE_HOME", home, 1) || chdir(home), 0);
    AUTO_CLOSE int fd = open("large", O_CREAT | O_WRONLY, 0600);
    assert_int_equal(file_write_all(fd, ELFMAG, SELFMAG), 0);
    overwrite(fd, 'a');
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    assert_succeeds(elf_file_open("large", &file));

    /* Its status is too fresh to be trusted. */
    file->status.st_ctime += 1000;
    assert_int_equal(fingerprint_of(file), promised_fingerprint(file));
    overwrite(fd, 'b');
    assert_int_equal(fingerprint_of(file), promised_fingerprint(file));

    file->status.st_ctime -= 2000;
    uint64_t kept = fingerprint_of(file);
    overwrite(fd, 'c');
    assert_int_equal(fingerprint_of(file), kept);
    assert_int_equal(fingerprint_afresh(file), promised_fingerprint(file));
    file->status.st_ctime++;
    assert_int_equal(fingerprint_of(file), promised_fingerprint(file));

    AUTO_FREE char *removal = xasprintf("rm -r %s", home);
    assert_int_equal(system(removal), 0); /* NOLINT(cert-env33-c) */
}

RUN_TESTS(cmocka_unit_test(a_large_file_is_hashed_again_only_once_its_status_changes))
