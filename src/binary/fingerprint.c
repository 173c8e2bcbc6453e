#include "binary/fingerprint.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "binary/buildid_cache.h"

#define CACHE_FOLDER ".no-build-id"

uint64_t fingerprint_of(const struct elf_file *file)
{
    return FINGERPRINT_UNKNOWN | max_u64(XXH3_64bits(file->bytes, file->size) >> 16, 1);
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
