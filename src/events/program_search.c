#include "events/program_search.h"

#include <errno.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/elf_file.h"
#include "events/folder.h"

#define LOADER_CACHE "/etc/ld.so.cache"
#define LOADER_CACHE_LIMIT (64 << 20)

static bool is_native(const char *path)
{
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    CLEANUP(error_freep) struct error *error = elf_file_open(path, &file);
    return !error && file->arch == ARCH_HOST;
}

static bool has_stem(const char *file_name, const char *stem)
{
    return text_starts_with(file_name, stem) && text_starts_with(file_name + strlen(stem), ".so");
}

static bool is_library_named(const char *file_name, const char *name)
{
    return text_equals(file_name, name) || has_stem(file_name, name) ||
           (text_starts_with(file_name, "lib") && has_stem(file_name + strlen("lib"), name));
}

static char *search_folders(const char *folders, const char *name, bool (*matches)(const char *, const char *))
{
    AUTO_FREE char *copy = folders ? xstrdup(folders) : NULL;
    CLEANUP(arena_free) struct arena arena = {0};
    for (char *rest = copy; rest;) {
        const char *folder = strsep(&rest, ":");
        AUTO_VEC folder_names entries = folder_list(folder, &arena);
        vec_foreach (entry, &entries) {
            AUTO_FREE char *path = matches(*entry, name) ? xasprintf("%s/%s", folder, *entry) : NULL;
            if (path && is_native(path))
                return TAKE(path);
        }
    }
    return NULL;
}

/* Every version of the cache keeps its paths as plain strings. */
static char *search_loader_cache(const char *name)
{
    AUTO_FREE char *cache = NULL;
    size_t size = 0;
    CLEANUP(error_freep) struct error *error = file_read(LOADER_CACHE, LOADER_CACHE_LIMIT, &cache, &size);
    for (size_t at = 0; !error && at < size; at += strlen(cache + at) + 1)
        if (cache[at] == '/' && is_library_named(text_base_name(cache + at), name) && is_native(cache + at))
            return xstrdup(cache + at);
    return NULL;
}

struct error *program_search(const char *name, char **path)
{
    AUTO_FREE char *found =
        strchr(name, '/') || is_native(name) ? xstrdup(name) : search_folders(getenv("PATH"), name, text_equals);
    if (!found)
        found = search_folders(getenv("LD_LIBRARY_PATH"), name, is_library_named);
    if (!found)
        found = search_loader_cache(name);
    if (!found)
        return error_hint(error_new("there is no program or library '%s'", name), "Give its path.");
    *path = realpath(found, NULL);
    return *path ? NULL : error_system(errno, "cannot open %s", found);
}
