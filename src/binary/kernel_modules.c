#include "binary/kernel_modules.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/elf_file.h"

enum {
    LARGEST_LISTING = 1 << 24
};

static int compare_starts(const void *a, const void *b)
{
    return compare_u64(((const struct loaded_module *)a)->start, ((const struct loaded_module *)b)->start);
}

/* A line of /proc/modules: name, size, users, dependents, state, address. */
static bool parse_module(char *line, struct loaded_module *module)
{
    const char *address = strstr(line, " 0x");
    module->start = address ? strtoull(address, NULL, 16) : 0;
    module->name = strsep(&line, " ");
    module->size = line ? strtoull(line, NULL, 10) : 0;
    return module->start && module->size;
}

struct kernel_modules kernel_modules_read(void)
{
    struct kernel_modules modules = {0};
    error_free(file_read("/proc/modules", LARGEST_LISTING, &modules.table, NULL));
    for (char *rest = modules.table; rest;) {
        struct loaded_module module;
        if (parse_module(strsep(&rest, "\n"), &module))
            vec_push(&modules.list, module);
    }
    vec_sort(&modules.list, compare_starts);
    /* The size includes the module's data, which may lie elsewhere, and so may reach into the next one's code. */
    vec_foreach (module, &modules.list) {
        uint64_t limit = module == vec_last(&modules.list) ? UINT64_MAX : module[1].start;
        module->size = min_u64(module->size, limit - module->start);
    }
    return modules;
}

void kernel_modules_free(struct kernel_modules *modules)
{
    vec_free(&modules->list);
    free(modules->table);
    free(modules->dependencies);
}

struct build_id kernel_module_build_id(const char *name)
{
    struct build_id id = {0};
    AUTO_FREE char *path = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", name);
    AUTO_FREE char *note = NULL;
    size_t note_size = 0;
    error_free(file_read(path, LARGEST_LISTING, &note, &note_size));
    elf_notes_build_id(cursor_over(note, note_size), 4, &id);
    return id;
}

/* "snd-pcm.ko.xz" holds snd_pcm. */
static bool is_file_of(const char *file, const char *name)
{
    while (*name && (*file == *name || (*file == '-' && *name == '_'))) {
        file++;
        name++;
    }
    return !*name && text_starts_with(file, ".ko");
}

/* Each line of modules.dep starts with the path of a module and a colon. */
char *kernel_module_path(struct kernel_modules *modules, const char *name)
{
    struct utsname system = {0};
    uname(&system);
    if (!modules->dependencies) {
        AUTO_FREE char *listing = xasprintf("/lib/modules/%s/modules.dep", system.release);
        error_free(file_read(listing, LARGEST_LISTING, &modules->dependencies, NULL));
    }
    for (const char *line = modules->dependencies; line && *line;) {
        AUTO_FREE char *path = xstrndup(line, strcspn(line, ":\n"));
        if (is_file_of(text_base_name(path), name))
            return *path == '/' ? TAKE(path) : xasprintf("/lib/modules/%s/%s", system.release, path);
        line = strchrnul(line, '\n');
        line += *line == '\n';
    }
    return xasprintf("[%s]", name);
}
