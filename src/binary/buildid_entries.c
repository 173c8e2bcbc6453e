#include "binary/buildid_entries.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/text.h"

#define LINK_FOLDER ".build-id"
#define TO_CACHE_ROOT "../../"

DEFINE_CLEANUP(DIR *, closedir)

static bool parse_id(const char *text, struct build_id *id)
{
    size_t length = strlen(text);
    if (length % 2 || length / 2 > BUILD_ID_MAX || strspn(text, "0123456789abcdef") != length)
        return false;
    *id = (struct build_id){.size = (uint8_t)(length / 2)};
    for (size_t i = 0; i < id->size; i++)
        id->bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return true;
}

/* An unpacked archive may have brought links of any kind, and entries get deleted. */
static bool lies_inside(const char *directory, const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/%s", directory, folder);
    AUTO_FREE char *real_directory = realpath(directory, NULL);
    AUTO_FREE char *real_path = realpath(path, NULL);
    if (!real_directory || !real_path)
        return false;
    AUTO_FREE char *expected = xasprintf("%s/%s", real_directory, folder);
    return text_equals(real_path, expected);
}

static void read_link(struct buildid_entries *entries, const char *directory, const char *first, const char *rest)
{
    AUTO_FREE char *id_text = xasprintf("%s%s", first, rest);
    AUTO_FREE char *link = xasprintf("%s/" LINK_FOLDER "/%s/%s", directory, first, rest);
    struct buildid_entry entry;
    char target[PATH_MAX] = "";
    if (!parse_id(id_text, &entry.id) || readlink(link, target, sizeof target - 1) < 0 ||
        !text_starts_with(target, TO_CACHE_ROOT))
        return;
    const char *folder = target + strlen(TO_CACHE_ROOT);
    folder += strspn(folder, "/");
    const char *last = text_base_name(folder);
    if (last == folder || !text_equals(last, id_text) || !lies_inside(directory, folder))
        return;
    entry.link = arena_strdup(&entries->arena, link + strlen(directory) + 1);
    entry.folder = arena_strdup(&entries->arena, folder);
    entry.path = arena_printf(&entries->arena, "%s%.*s", folder[0] == '[' ? "" : "/", (int)(last - 1 - folder), folder);
    vec_push(&entries->list, entry);
}

static int compare_entries(const void *left, const void *right)
{
    const struct buildid_entry *a = left, *b = right;
    return memcmp(a->id.bytes, b->id.bytes, BUILD_ID_MAX);
}

void buildid_entries_read(struct buildid_entries *entries, const char *directory)
{
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        AUTO_FREE char *path = xasprintf("%s/" LINK_FOLDER "/%02x", directory, byte);
        CLEANUP(closedirp) DIR *folder = opendir(path);
        for (const struct dirent *link; folder && (link = readdir(folder));)
            read_link(entries, directory, text_base_name(path), link->d_name);
    }
    vec_sort(&entries->list, compare_entries);
}

void buildid_entries_free(struct buildid_entries *entries)
{
    vec_free(&entries->list);
    arena_free(&entries->arena);
}

const struct buildid_entry *buildid_entries_find(const struct buildid_entries *entries, const struct build_id *id)
{
    if (!entries->list.count || !id->size)
        return NULL;
    return bsearch(&(struct buildid_entry){.id = *id}, entries->list.items, entries->list.count,
                   sizeof(struct buildid_entry), compare_entries);
}

static struct error *remove_members(const char *path)
{
    CLEANUP(closedirp) DIR *folder = opendir(path);
    for (const struct dirent *member; folder && (member = readdir(folder));)
        if (unlinkat(dirfd(folder), member->d_name, 0) != 0 && errno != EISDIR && errno != ENOENT)
            return error_system(errno, "cannot remove '%s/%s'", path, member->d_name);
    return NULL;
}

struct error *buildid_entry_remove(const char *directory, const struct buildid_entry *entry)
{
    AUTO_FREE char *link = xasprintf("%s/%s", directory, entry->link);
    AUTO_FREE char *folder = xasprintf("%s/%s", directory, entry->folder);
    if (unlink(link) != 0 && errno != ENOENT)
        return error_system(errno, "cannot remove '%s'", link);
    /* Old versions of perf keep the binary itself in the place of the folder. */
    if (unlink(folder) != 0)
        TRY(remove_members(folder));
    while (strlen(folder) > strlen(directory) && (rmdir(folder) == 0 || errno == ENOENT))
        *strrchr(folder, '/') = 0;
    return NULL;
}
