#include "binary/buildid_cache.h"

#include <errno.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/binary_image.h"
#include "binary/fingerprint.h"
#include "binary/running_kernel.h"

enum {
    LARGEST_KALLSYMS = 1 << 30
};

char *buildid_cache_root(const char *directory)
{
    if (!directory)
        directory = secure_getenv("PERF_BUILDID_DIR");
    if (directory && directory[0])
        return xstrdup(directory);
    const char *home = secure_getenv("HOME");
    return home && home[0] ? xasprintf("%s/.debug", home) : NULL;
}

struct error *buildid_cache_require_root(char **root)
{
    *root = buildid_cache_root(NULL);
    if (!*root)
        return error_hint(error_new("there is no build-id cache, as HOME is not set"),
                          "Name one with 'sear --buildid-dir DIR'.");
    return NULL;
}

char *buildid_cache_path(const char *directory, const struct build_id *id, const char *member)
{
    AUTO_FREE char *root = id->size ? buildid_cache_root(directory) : NULL;
    if (!root)
        return NULL;
    char text[BUILD_ID_TEXT_SIZE];
    build_id_format(id, text);
    return xasprintf("%s/.build-id/%.2s/%s/%s", root, text, text + 2, member);
}

char *search_cache_directory(const struct search_options *options)
{
    if (options->symfs && !options->buildid_dir)
        return xasprintf("%s/.debug", options->symfs);
    return buildid_cache_root(options->buildid_dir);
}

char *search_cached_path(const struct search_options *options, const struct build_id *id, const char *member)
{
    AUTO_FREE char *directory = search_cache_directory(options);
    return buildid_cache_path(directory, id, member);
}

/* Makes the id's folder and the link to it, unless the link already leads to one. */
static struct error *make_folder(const char *directory, const char *path, const struct build_id *id)
{
    AUTO_FREE char *link_path = buildid_cache_path(directory, id, "");
    if (access(link_path, F_OK) == 0)
        return NULL;
    if (strstr(path, "/../") || text_ends_with(path, "/..") || text_starts_with(path, ".."))
        return error_new("cannot cache '%s': its path leads out of the build-id cache", path);

    char text[BUILD_ID_TEXT_SIZE];
    build_id_format(id, text);
    path += strspn(path, "/");
    AUTO_FREE char *root = buildid_cache_root(directory);
    AUTO_FREE char *folder = xasprintf("%s/%s/%s", root, path, text);
    AUTO_FREE char *link_folder = xasprintf("%s/.build-id/%.2s", root, text);
    AUTO_FREE char *target = xasprintf("../../%s/%s", path, text);
    TRY(file_make_directories(folder, 0755));
    TRY(file_make_directories(link_folder, 0755));

    link_path[strlen(link_path) - 1] = 0;
    struct stat status;
    if (lstat(link_path, &status) == 0 && S_ISLNK(status.st_mode) && access(link_path, F_OK) != 0)
        unlink(link_path);
    if (symlink(target, link_path) != 0 && errno != EEXIST)
        return error_system(errno, "cannot create the link '%s'", link_path);
    return NULL;
}

/* Copies are private, since the originals may be. An unpacked archive may have left a link or a FIFO in their place. */
static struct error *write_member(const char *path, const void *bytes, size_t size)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        unlink(path);
    CLEANUP(new_file_discard) struct new_file file = {0};
    TRY(new_file_open(&file, path, 0600));
    int failure = file_write_all(file.fd, bytes, size);
    return failure ? error_system(failure, "cannot write '%s'", path) : new_file_commit(&file);
}

/* A hard link in the cache changes when its original is overwritten, so being there is not enough. */
static bool holds(const char *path, const struct build_id *id)
{
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    return file && build_id_equals(&file->build_id, id);
}

static bool link_original(const struct elf_file *file, const char *destination)
{
    struct stat status;
    return file->is_mapped && lstat(file->path, &status) == 0 && status.st_dev == file->status.st_dev &&
           status.st_ino == file->status.st_ino && link(file->path, destination) == 0;
}

static struct error *add_member(const char *directory, const char *path, const struct build_id *id, const char *member,
                                const struct elf_file *file)
{
    AUTO_FREE char *destination = buildid_cache_path(directory, id, member);
    if (!destination || holds(destination, &file->build_id))
        return NULL;
    TRY(make_folder(directory, path, id));
    return link_original(file, destination) ? NULL : write_member(destination, file->bytes, file->size);
}

struct error *buildid_cache_add_binary(const char *directory, const char *path, const struct binary *binary)
{
    const struct elf_file *file = binary_image(binary);
    return add_member(directory, path, &file->build_id, text_starts_with(path, "[vdso") ? "vdso" : "elf", file);
}

struct error *buildid_cache_add_module(const char *directory, const struct binary_identity *identity,
                                       const struct binary *binary)
{
    AUTO_FREE char *path = fingerprint_cached_path(directory, identity);
    if (!path)
        return buildid_cache_add_binary(directory, identity->path, binary);
    const struct elf_file *file = binary_image(binary);
    if (access(path, F_OK) == 0 || fingerprint_afresh(file) != identity->inode_generation)
        return NULL;
    AUTO_FREE char *folder = xstrndup(path, (size_t)(text_base_name(path) - path));
    TRY(file_make_directories(folder, 0755));
    return write_member(path, file->bytes, file->size);
}

struct error *buildid_cache_add_debug_file(const char *directory, const char *path, const struct binary *binary,
                                           const struct search_options *options)
{
    struct elf_file *file = (struct elf_file *)binary_image(binary);
    if (elf_file_find_section(file, ".debug_info"))
        return NULL;
    CLEANUP(elf_file_closep)
    struct elf_file *debug_file = debug_file_find(file, (struct binary_home){"", path}, options);
    return debug_file ? add_member(directory, path, &file->build_id, "debug", debug_file) : NULL;
}

struct error *buildid_cache_add_bytes(const char *directory, const char *path, const struct build_id *id,
                                      const char *member, const void *bytes, size_t size)
{
    AUTO_FREE char *destination = buildid_cache_path(directory, id, member);
    if (!destination)
        return NULL;
    TRY(make_folder(directory, path, id));
    return write_member(destination, bytes, size);
}

struct error *buildid_cache_add_kallsyms(const char *directory)
{
    struct build_id id = running_kernel_build_id();
    AUTO_FREE char *destination = buildid_cache_path(directory, &id, "kallsyms");
    if (!destination || access(destination, F_OK) == 0 || !running_kernel_shows_addresses())
        return NULL;
    AUTO_FREE char *list = NULL;
    size_t size;
    TRY(file_read("/proc/kallsyms", LARGEST_KALLSYMS, &list, &size));
    return buildid_cache_add_bytes(directory, "[kernel.kallsyms]", &id, "kallsyms", list, size);
}
