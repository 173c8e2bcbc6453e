#include "binary/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/vec.h"

enum {
    SIZE_LIMIT = 512 << 20,
    BYTES_BETWEEN_TRIMS = 8 << 20,
    DISK_BLOCK = 4096
};

/* A file is this header, the identity padded to eight bytes, and the content. */
struct header {
    char magic[4];
    uint32_t version;
    uint64_t identity_size, content_size;
};

static struct header header_for(const struct cache_key *key, size_t content_size)
{
    return (struct header){{'s', 'e', 'a', 'r'}, key->version, key->identity_size, content_size};
}

static size_t padding_for(const struct cache_key *key)
{
    return align_up(key->identity_size, 8) - key->identity_size;
}

static char *cache_directory(void)
{
    const char *base = secure_getenv("XDG_CACHE_HOME");
    if (base && base[0] == '/')
        return xasprintf("%s/sear", base);
    const char *home = secure_getenv("HOME");
    return home && home[0] ? xasprintf("%s/.cache/sear", home) : NULL;
}

static char *entry_path(const char *directory, const struct cache_key *key)
{
    return xasprintf("%s/%s-%" PRIu32 "-%016" PRIx64, directory, key->kind, key->version,
                     hash_bytes(key->identity, key->identity_size));
}

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static bool find_content(const struct cache_key *key, struct cache_entry *entry)
{
    struct cursor in = cursor_over(entry->mapping, entry->mapping_size);
    const void *header = cursor_bytes(&in, sizeof(struct header));
    const void *identity = cursor_bytes(&in, key->identity_size + padding_for(key));
    entry->bytes = in.at;
    entry->size = cursor_left(&in);
    struct header expected = header_for(key, entry->size);
    return !in.failed && memcmp(header, &expected, sizeof expected) == 0 &&
           memcmp(identity, key->identity, key->identity_size) == 0;
}

bool cache_load(const struct cache_key *key, struct cache_entry *out)
{
    *out = (struct cache_entry){0};
    AUTO_FREE char *directory = cache_directory();
    if (!directory)
        return false;
    AUTO_FREE char *path = entry_path(directory, key);
    AUTO_CLOSE int fd = -1;
    struct stat status;
    CLEANUP(error_freep) struct error *error = file_open_regular(path, &fd, &status);
    if (error || !is_private(&status))
        return false;
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED)
        return false;
    *out = (struct cache_entry){.mapping = mapping, .mapping_size = (size_t)status.st_size};
    if (find_content(key, out))
        return true;
    cache_release(out);
    return false;
}

void cache_release(struct cache_entry *entry)
{
    if (entry->mapping)
        munmap(entry->mapping, entry->mapping_size);
    *entry = (struct cache_entry){0};
}

/* Under `sudo -E` the home is another user's, who could not use or remove what root left there. */
static bool would_be_own(const char *directory)
{
    AUTO_FREE char *ancestor = xstrdup(directory);
    struct stat status;
    while (stat(ancestor, &status) != 0) {
        char *slash = strrchr(ancestor, '/');
        if (!slash)
            return false;
        *slash = 0;
    }
    return status.st_uid == geteuid() || (status.st_mode & S_ISVTX);
}

static size_t size_of_parts(const struct iovec *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    return size;
}

static struct error *write_entry(const char *directory, const struct cache_key *key, const struct iovec *parts,
                                 size_t count)
{
    struct header header = header_for(key, size_of_parts(parts, count));
    const uint64_t zeros = 0;

    TRY(file_make_directories(directory, 0700));
    AUTO_FREE char *path = entry_path(directory, key);
    CLEANUP(new_file_discard) struct new_file file = {0};
    TRY(new_file_open(&file, path, 0600));
    bool failed = file_write_all(file.fd, &header, sizeof header) ||
                  file_write_all(file.fd, key->identity, key->identity_size) ||
                  file_write_all(file.fd, &zeros, padding_for(key));
    for (size_t i = 0; i < count && !failed; i++)
        failed = file_write_all(file.fd, parts[i].iov_base, parts[i].iov_len);
    return failed ? error_new("cannot write '%s'", path) : new_file_commit(&file);
}

struct stored_file {
    char *name;
    uint64_t last_use, size;
};

static int compare_latest_first(const void *a, const void *b)
{
    return compare_u64(((const struct stored_file *)b)->last_use, ((const struct stored_file *)a)->last_use);
}

/* Whoever has an entry mapped keeps it after it is removed. */
static void trim(const char *directory)
{
    DIR *folder = opendir(directory);
    if (!folder)
        return;
    VEC(struct stored_file) files = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
            vec_push(&files, (struct stored_file){xstrdup(entry->d_name), max_u64(status.st_atime, status.st_mtime),
                                                  align_up(status.st_size, DISK_BLOCK)});
    vec_sort(&files, compare_latest_first);
    uint64_t total = 0;
    vec_foreach (file, &files) {
        total += file->size;
        if (total > SIZE_LIMIT)
            unlinkat(dirfd(folder), file->name, 0);
        free(file->name);
    }
    vec_free(&files);
    closedir(folder);
}

void cache_store(const struct cache_key *key, const struct iovec *parts, size_t count)
{
    AUTO_FREE char *directory = cache_directory();
    if (!directory || !would_be_own(directory))
        return;
    error_free(write_entry(directory, key, parts, count));
    /* Listing the folder is too slow for every entry. Drawing lots by size needs no count that processes share. */
    if (hash_bytes(key->identity, key->identity_size) % BYTES_BETWEEN_TRIMS < size_of_parts(parts, count) + DISK_BLOCK)
        trim(directory);
}
