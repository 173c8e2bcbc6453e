#include "binary/preserve.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/binary_image.h"
#include "binary/buildid_cache.h"
#include "binary/fingerprint.h"

static struct error *write_copy(const char *path, const struct elf_file *file)
{
    AUTO_FREE char *folder = xstrndup(path, (size_t)(text_base_name(path) - path));
    TRY(file_make_directories(folder, 0755));
    CLEANUP(new_file_discard) struct new_file copy = {0};
    TRY(new_file_open(&copy, path, 0600));
    int failure = file_write_all(copy.fd, file->bytes, file->size);
    return failure ? error_system(failure, "cannot write '%s'", path) : new_file_commit(&copy);
}

struct error *preserve_binary(const char *directory, const struct binary_identity *identity,
                              const struct binary *binary)
{
    AUTO_FREE char *path = fingerprint_cached_path(directory, identity);
    if (!path)
        return buildid_cache_add_binary(directory, identity->path, binary);
    const struct elf_file *file = binary_image(binary);
    bool was_overwritten = file->is_mapped && fingerprint_of(file) != identity->inode_generation;
    return was_overwritten || access(path, F_OK) == 0 ? NULL : write_copy(path, file);
}

struct error *preserve_downloads(const char *directory, const struct binary_identity *identity,
                                 struct debuginfod *servers)
{
    const struct search_options here = {.buildid_dir = directory};
    const struct search_options anywhere = {.buildid_dir = directory, .debuginfod = servers};
    CLEANUP(elf_file_closep) struct elf_file *file = binary_locate_file(&anywhere, identity, NULL);
    if (!file || !file->build_id.size)
        return NULL;
    const struct binary_home home = {"", identity->path};
    CLEANUP(elf_file_closep) struct elf_file *debug_file = debug_file_find(file, home, &here);
    bool has_dwarf = elf_file_find_section(debug_file ? debug_file : file, ".debug_info");
    AUTO_FREE char *path = buildid_cache_path(directory, &file->build_id, "debug");
    CLEANUP(elf_file_closep)
    struct elf_file *download =
        has_dwarf ? NULL : debuginfod_fetch(servers, DOWNLOAD_DEBUG_FILE, &file->build_id, identity->path);

    CLEANUP(binary_closep) struct binary *binary = binary_from_image(TAKE(file), home, &here);
    TRY(buildid_cache_add_binary(directory, identity->path, binary));
    return download && path ? write_copy(path, download) : NULL;
}
