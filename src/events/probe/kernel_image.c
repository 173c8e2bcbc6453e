#include "events/probe/kernel_image.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "binary/kernel_modules.h"
#include "binary/running_kernel.h"

enum {
    LARGEST_LIST = 256 << 20,
    MADE_UP_SIZE = 1 << 20
};

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static void add_symbol(struct probe_image *image, char *line, const char *wanted_module)
{
    struct probe_symbol symbol = {.address = strtoull(strsep(&line, " "), NULL, 16)};
    const char *type = strsep(&line, " ");
    symbol.name = symbol.mangled = strsep(&line, "\t");
    if (!symbol.name)
        return;
    if (strsep(&line, "["))
        symbol.module = strsep(&line, "]");
    bool is_generated = symbol.module && (text_equals(symbol.module, "bpf") || strstr(symbol.module, "__builtin__"));
    if (is_generated || (wanted_module && !(symbol.module && text_equals(symbol.module, wanted_module))))
        return;
    symbol.is_function = strchr("tTwW", *type) && !text_starts_with(symbol.name, "__pfx_");
    AUTO_FREE char *demangled = demangle(symbol.mangled);
    if (demangled)
        symbol.name = arena_strdup(&image->arena, demangled);
    /* Where addresses are hidden, probes go by name, and any distinct numbers will do. */
    if (!symbol.address && (!symbol.is_function || text_equals(symbol.name, "_text")))
        return;
    if (!symbol.address)
        symbol.address = (image->symbols.count + 1) * MADE_UP_SIZE;
    vec_push(&image->symbols, symbol);
}

static struct error *read_running(struct probe_image *image, const char *module)
{
    AUTO_FREE char *list = NULL;
    TRY(file_read("/proc/kallsyms", LARGEST_LIST, &list, NULL));
    image->path = module ? module : "[kernel]";
    for (char *rest = arena_strdup(&image->arena, list); rest;)
        add_symbol(image, strsep(&rest, "\n"), module);
    if (module && !image->symbols.count)
        return error_hint(error_new("the module '%s' is not loaded", module), "Load it, or give -m its file's path.");
    probe_image_sort(image);
    for (size_t i = image->symbols.count; i--;) {
        struct probe_symbol *symbol = &image->symbols.items[i];
        if (i + 1 == image->symbols.count)
            symbol->size = MADE_UP_SIZE;
        else
            symbol->size = symbol[1].address == symbol->address ? symbol[1].size : symbol[1].address - symbol->address;
    }
    return NULL;
}

/* Takes over the path. */
static bool try_file(struct probe_image *image, char *new_path, struct build_id id,
                     const struct search_options *options)
{
    AUTO_FREE char *path = new_path;
    CLEANUP(error_freep) struct error *error = probe_image_open(image, "", path, options);
    if (!error && probe_image_described(image) && id.size && build_id_equals(&id, &image->file->build_id))
        return true;
    probe_image_close(image);
    return false;
}

static bool try_installed_kernel(struct probe_image *image, const struct search_options *options)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"/boot/vmlinux-", ""},
                  {"/usr/lib/debug/boot/vmlinux-", ""},
                  {"/usr/lib/debug/lib/modules/", "/vmlinux"},
                  {"/lib/modules/", "/build/vmlinux"}};
    struct utsname system;
    uname(&system);
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        char *path = xasprintf("%s%s%s%s", options->symfs ? options->symfs : "", places[i].before, system.release,
                               places[i].after);
        if (try_file(image, path, running_kernel_build_id(), options))
            return true;
    }
    return false;
}

struct error *kernel_image_open(struct probe_image *image, const char *module, const struct search_options *options)
{
    if (module) {
        CLEANUP(kernel_modules_free) struct kernel_modules modules = kernel_modules_read();
        bool is_found = try_file(image, kernel_module_path(&modules, module), kernel_module_build_id(module), options);
        return is_found ? NULL : read_running(image, module);
    }
    if (options->vmlinux)
        return probe_image_open(image, "", options->vmlinux, options);
    return try_installed_kernel(image, options) ? NULL : read_running(image, NULL);
}
