/* Identifies a binary that has no build id by a hash of its content. A recording holds the fingerprint in place of the
 * inode's generation, where perf only uses it to tell files apart; a made-up build id would have perf refuse the file.
 */
#pragma once

#include "binary/elf_file.h"
#include "binary/locate.h"

/* That of a file which the recorder could not get hold of. No file has it. */
#define FINGERPRINT_UNKNOWN UINT64_C(0x5ea2000000000000)

static inline bool is_fingerprint(uint64_t inode_generation)
{
    return inode_generation >> 48 == FINGERPRINT_UNKNOWN >> 48;
}

/* That of a large file is kept in sear's cache for as long as the file's status stays the same. */
uint64_t fingerprint_of(const struct elf_file *file);

/* For a file that may have been written to since it was opened. */
uint64_t fingerprint_afresh(const struct elf_file *file);

/* Where the build-id cache keeps a copy, for the caller to free. NULL if the identity has no fingerprint, or the user
 * no home. The directory is as in binary/buildid_cache.h. */
char *fingerprint_cached_path(const char *directory, const struct binary_identity *identity);

/* Removes every such copy from that directory. */
MUST_USE struct error *fingerprint_purge_cache(const char *directory);
