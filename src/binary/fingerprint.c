#include "binary/fingerprint.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "binary/buildid_cache.h"
#include "binary/cache.h"

#define CACHE_FOLDER ".no-build-id"

enum {
    FORMAT_VERSION = 1,
    STRETCH = 4 << 20,
    COARSEST_TIMESTAMP_SECONDS = 2
};

uint64_t fingerprint_afresh(const struct elf_file *file)
{
    XXH3_state_t state;
    XXH3_64bits_reset(&state);
    for (size_t at = 0; at < file->size; at += STRETCH) {
        XXH3_64bits_update(&state, file->bytes + at, min_u64(STRETCH, file->size - at));
        elf_file_release_pages(file, at, STRETCH);
    }
    return FINGERPRINT_UNKNOWN | max_u64(XXH3_64bits_digest(&state) >> 16, 1);
}

uint64_t fingerprint_of(const struct elf_file *file)
{
    /* A file that has just changed could change again, and keep its timestamp. */
    const struct stat *status = &file->status;
    if (!file->is_mapped || file->size < STRETCH || status->st_ctime >= time(NULL) - COARSEST_TIMESTAMP_SECONDS)
        return fingerprint_afresh(file);

    const uint64_t identity[] = {status->st_dev, status->st_ino,         file->generation,
                                 file->size,     status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    struct cache_key key = {"fingerprint", FORMAT_VERSION, identity, sizeof identity};
    CLEANUP(cache_release) struct cache_entry entry;
    uint64_t fingerprint = 0;
    if (cache_load(&key, &entry) && entry.size == sizeof fingerprint)
        memcpy(&fingerprint, entry.bytes, sizeof fingerprint);
    if (!is_fingerprint(fingerprint)) {
        fingerprint = fingerprint_afresh(file);
        cache_store(&key, &(struct iovec){&fingerprint, sizeof fingerprint}, 1);
    }
    return fingerprint;
}

char *fingerprint_cached_path(const char *directory, const struct binary_identity *identity)
{
    AUTO_FREE char *root = is_fingerprint(identity->inode_generation) ? buildid_cache_root(directory) : NULL;
    return root ? xasprintf("%s/" CACHE_FOLDER "/%" PRIx64, root, identity->inode_generation) : NULL;
}

struct error *fingerprint_purge_cache(const char *directory)
{
    AUTO_FREE char *path = xasprintf("%s/" CACHE_FOLDER, directory);
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    return rmdir(path) == 0 ? NULL : error_system(errno, "cannot remove '%s'", path);
}
