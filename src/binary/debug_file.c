#include "binary/debug_file.h"

#include <zlib.h>

#include "base/text.h"
#include "binary/buildid_cache.h"
#include "binary/debuginfod.h"
#include "binary/elf_packing.h"
#include "binary/inflate.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct search {
    const struct elf_file *file;
    const char *link_name; /* NULL without a debug link */
    uint32_t link_checksum;
    struct elf_file *found;
    char *refusal; /* which file was the first not to match, and how */
};

static void read_link(struct elf_file *file, struct search *search)
{
    struct section link;
    if (!elf_file_section(file, ".gnu_debuglink", &link))
        return;
    struct cursor in = elf_file_cursor(file, link.bytes, link.size);
    const char *name = cursor_string(&in);
    cursor_seek(&in, align_up(cursor_offset(&in), 4));
    search->link_checksum = cursor_u32(&in);
    search->link_name = in.failed ? NULL : name;
}

/* What shows that the candidate belongs to another binary, or NULL. */
static const char *difference_of(const struct search *search, const struct elf_file *candidate)
{
    if (search->file->build_id.size && candidate->build_id.size)
        return build_id_equals(&search->file->build_id, &candidate->build_id) ? NULL : "its build id is another";
    if (!search->link_name)
        return "it has no build id";
    bool has_checksum = crc32_z(0, candidate->bytes, candidate->size) == search->link_checksum;
    return has_checksum ? NULL : "its checksum is not that of the debug link";
}

static bool has_dwarf(const struct elf_file *file)
{
    return file && elf_file_find_section(file, ".debug_info");
}

/* Takes over the file, which may be NULL. One with only symbols is kept until one with DWARF turns up. */
static void consider_image(struct search *search, struct elf_file *file)
{
    CLEANUP(elf_file_closep) struct elf_file *candidate = file;
    if (!has_dwarf(candidate) && (!candidate || search->found || !elf_file_find_section(candidate, ".symtab")))
        return;
    const char *difference = difference_of(search, candidate);
    if (!difference) {
        elf_file_close(search->found);
        search->found = TAKE(candidate);
    } else if (!search->refusal) {
        search->refusal = xasprintf("'%s': %s", candidate->path, difference);
    }
}

/* Takes over the path. */
static void consider(struct search *search, char *new_path)
{
    AUTO_FREE char *path = new_path;
    struct elf_file *candidate = NULL;
    if (path && !has_dwarf(search->found))
        error_free(elf_file_open(path, &candidate));
    consider_image(search, candidate);
}

static void search_under(struct search *search, const char *root, const char *path)
{
    char id[BUILD_ID_TEXT_SIZE];
    if (search->file->build_id.size) {
        build_id_format(&search->file->build_id, id);
        consider(search, xasprintf("%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", root, id, id + 2));
        consider(search, xasprintf("%s" DEBUG_DIRECTORY "%s.debug", root, path));
        consider(search, xasprintf("%s" DEBUG_DIRECTORY "%s", root, path));
    }
    if (search->link_name) {
        int folder_size = (int)(text_base_name(path) - path);
        consider(search, xasprintf("%s%.*s%s", root, folder_size, path, search->link_name));
        consider(search, xasprintf("%s%.*s.debug/%s", root, folder_size, path, search->link_name));
        consider(search, xasprintf("%s" DEBUG_DIRECTORY "%.*s%s", root, folder_size, path, search->link_name));
    }
}

struct elf_file *debug_file_find(struct elf_file *file, struct binary_home home, const struct search_options *options)
{
    struct search search = {.file = file};
    read_link(file, &search);
    search_under(&search, home.root, home.path);
    if (home.root[0] && !options->symfs)
        search_under(&search, "", home.path);
    consider(&search, search_cached_path(options, &file->build_id, "debug"));
    AUTO_FREE char *refusal = TAKE(search.refusal);
    /* The binary may have been stripped since it was cached. */
    consider(&search, search_cached_path(options, &file->build_id, "elf"));
    if (!has_dwarf(search.found) && !has_dwarf(file))
        consider_image(&search, debuginfod_fetch(options->debuginfod, DOWNLOAD_DEBUG_FILE, &file->build_id, home.path));
    free(search.refusal);
    if (refusal && !search.found)
        notify_warning(options->notifier, "not using the debug file %s", refusal);
    return search.found;
}

struct elf_file *debug_file_embedded(struct elf_file *file)
{
    struct section packed;
    if (!elf_file_section(file, ".gnu_debugdata", &packed))
        return NULL;
    size_t size;
    uint8_t *bytes = inflate_xz(packed.bytes, packed.size, &size);
    struct elf_file *embedded = NULL;
    if (bytes)
        error_free(elf_file_from_memory(file->path, bytes, size, &embedded));
    else
        elf_warn_of_packed(file, ".gnu_debugdata");
    return embedded;
}
