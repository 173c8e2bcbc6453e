#include "binary/fingerprint.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "binary/buildid_cache.h"

uint64_t fingerprint_of(const struct elf_file *file)
{
    return FINGERPRINT_UNKNOWN | max_u64(XXH3_64bits(file->bytes, file->size) >> 16, 1);
}

char *fingerprint_cached_path(const char *directory, const struct binary_identity *identity)
{
    AUTO_FREE char *root = is_fingerprint(identity->inode_generation) ? buildid_cache_root(directory) : NULL;
    return root ? xasprintf("%s/.no-build-id/%" PRIx64, root, identity->inode_generation) : NULL;
}
