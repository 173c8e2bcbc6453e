#include "binary/dwarf_supplement.h"

#include "base/text.h"
#include "binary/debuginfod.h"

struct supplement_link {
    const char *path;
    struct build_id identity;
};

static struct elf_file *open_or_null(const char *path)
{
    struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    return file;
}

struct elf_file *dwarf_open_companion(const struct search_options *options, const char *path)
{
    AUTO_FREE char *rooted = options->symfs ? xasprintf("%s/%s", options->symfs, path) : NULL;
    return open_or_null(rooted ? rooted : path);
}

struct elf_file *dwarf_open_beside(const char *other_path, const char *name)
{
    AUTO_FREE char *real = realpath(other_path, NULL);
    const char *other = real ? real : other_path;
    AUTO_FREE char *path = xasprintf("%.*s%s", (int)(text_base_name(other) - other), other, name);
    return open_or_null(path);
}

/* GNU's link holds a build id. DWARF 5's holds a checksum, which the supplement repeats in a link of its own. */
static bool read_link(struct elf_file *file, struct supplement_link *link)
{
    struct section content;
    bool is_standard = elf_file_section(file, ".debug_sup", &content);
    if (!is_standard && !elf_file_section(file, ".gnu_debugaltlink", &content))
        return false;
    struct cursor in = elf_file_cursor(file, content.bytes, content.size);
    if (is_standard)
        cursor_bytes(&in, 3); /* the version, and whether this is the supplement */
    link->path = cursor_string(&in);
    struct cursor identity = cursor_slice(&in, is_standard ? cursor_uleb128(&in) : cursor_left(&in));
    link->identity = build_id_from(identity.at, cursor_left(&identity));
    return true;
}

static struct elf_file *if_matching(struct elf_file *candidate, const struct build_id *identity)
{
    struct supplement_link own;
    if (!candidate || build_id_equals(read_link(candidate, &own) ? &own.identity : &candidate->build_id, identity))
        return candidate;
    elf_file_close(candidate);
    return NULL;
}

static struct elf_file *open_by_build_id(const struct search_options *options, const struct build_id *id)
{
    char text[BUILD_ID_TEXT_SIZE] = {0};
    build_id_format(id, text);
    AUTO_FREE char *path = xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", text, text + 2);
    return dwarf_open_companion(options, path);
}

bool dwarf_open_supplement(struct elf_file *file, const struct search_options *options, struct elf_file **out)
{
    struct supplement_link link;
    *out = NULL;
    if (!read_link(file, &link))
        return true;
    if (link.path[0] == '/')
        *out = if_matching(dwarf_open_companion(options, link.path), &link.identity);
    else
        *out = if_matching(dwarf_open_beside(file->path, link.path), &link.identity);
    if (!*out)
        *out = if_matching(dwarf_open_beside(file->path, text_base_name(link.path)), &link.identity);
    if (!*out)
        *out = if_matching(open_by_build_id(options, &link.identity), &link.identity);
    if (!*out)
        *out = debuginfod_fetch(options->debuginfod, DOWNLOAD_DEBUG_FILE, &link.identity, link.path);
    return *out != NULL;
}
