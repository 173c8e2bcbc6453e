#include "binary/kernel.h"

#include "base/text.h"
#include "binary/binary_image.h"
#include "binary/buildid_cache.h"
#include "binary/kallsyms.h"
#include "binary/kernel_modules.h"
#include "binary/once.h"
#include "binary/running_kernel.h"

/* A shift is what must be added to a source's address to give the recording's. */
struct kernel_symbols {
    struct binary *vmlinux;
    uint64_t vmlinux_shift;

    struct kallsyms *list;
    uint64_t list_shift;
    bool is_list_named; /* by the user, who vouches for it */
    bool is_running;    /* the recorded build, though perhaps in another boot */

    /* A saved list may be older than the modules now loaded, so the running kernel is asked about those. */
    bool may_ask_running;
    struct once running_once;
    struct kallsyms *running;
};

static bool has_reference(const struct kernel_identity *identity)
{
    return identity->reference_symbol && identity->reference_address;
}

static bool is_running(const struct kernel_identity *identity)
{
    if (!identity->build_id.size)
        return running_kernel_has_release(identity->os_release);
    struct build_id running = running_kernel_build_id();
    return build_id_equals(&running, &identity->build_id);
}

static uint64_t shift_of_list(const struct kallsyms *list, const struct kernel_identity *identity)
{
    if (!has_reference(identity))
        return 0;
    const struct kallsyms_landmarks *landmarks = kallsyms_landmarks(list);
    uint64_t address = 0;
    if (text_equals(identity->reference_symbol, "_text"))
        address = landmarks->text;
    else if (text_equals(identity->reference_symbol, "_stext"))
        address = landmarks->stext;
    return address ? identity->reference_address - address : 0;
}

static void warn_and_free(const struct search_options *options, struct error *error)
{
    if (error)
        notify_warning(options->notifier, "%s", error->message);
    error_free(error);
}

static struct error *open_named_list(struct kernel_symbols *kernel, const char *path,
                                     const struct kernel_identity *identity)
{
    if (text_equals(path, "/proc/kallsyms") && identity->build_id.size && !is_running(identity))
        return error_new("'%s' is not of the recorded kernel: the running one has another build id", path);
    TRY(kallsyms_open(path, &kernel->list));
    kernel->is_list_named = true;
    return NULL;
}

static void search_list(struct kernel_symbols *kernel, const struct search_options *options,
                        const struct kernel_identity *identity)
{
    /* The saved copy comes first, as it reads ten times faster than the kernel prints. It may be of any boot, so it
     * serves only where the relocation is known. */
    AUTO_FREE char *saved = search_cached_path(options, &identity->build_id, "kallsyms");
    if (saved && has_reference(identity))
        error_free(kallsyms_open(saved, &kernel->list));
    kernel->is_running = kernel->may_ask_running = !options->symfs && is_running(identity);
    if (!kernel->is_running || (kernel->list && !shift_of_list(kernel->list, identity)))
        return;
    struct kallsyms *running = kallsyms_open_running();
    if (running) {
        kallsyms_close(kernel->list);
        kernel->list = running;
        kernel->may_ask_running = false;
    }
}

static struct error *open_vmlinux(struct kernel_symbols *kernel, const char *path, const struct search_options *options,
                                  const struct kernel_identity *identity)
{
    struct elf_file *file;
    TRY(elf_file_open(path, &file));
    CLEANUP(binary_closep) struct binary *vmlinux = binary_from_image(file, (struct binary_home){"", path}, options);
    if (identity->build_id.size && !build_id_equals(&identity->build_id, &file->build_id))
        return error_new("'%s' is not the recorded kernel: its build id differs", path);
    if (has_reference(identity)) {
        uint64_t address;
        if (!binary_symbol_address(vmlinux, identity->reference_symbol, &address))
            return error_new("'%s' lacks the symbol that tells where the kernel was loaded", path);
        kernel->vmlinux_shift = identity->reference_address - address;
    }
    kernel->vmlinux = TAKE(vmlinux);
    return NULL;
}

static void search_vmlinux(struct kernel_symbols *kernel, const struct search_options *options,
                           const struct kernel_identity *identity)
{
    static const struct {
        const char *before_release, *after_release;
    } places[] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
        {"/usr/lib/debug/boot/vmlinux-", ".debug"},
        {"/boot/vmlinux-", ""},
    };
    AUTO_FREE char *cached = search_cached_path(options, &identity->build_id, "elf");
    if (cached)
        error_free(open_vmlinux(kernel, cached, options, identity));
    for (size_t i = 0; i < ARRAY_SIZE(places) && !kernel->vmlinux && identity->os_release; i++) {
        AUTO_FREE char *path = xasprintf("%s%s%s%s", options->symfs ? options->symfs : "", places[i].before_release,
                                         identity->os_release, places[i].after_release);
        error_free(open_vmlinux(kernel, path, options, identity));
    }
    if (!kernel->vmlinux && !options->symfs)
        error_free(open_vmlinux(kernel, "vmlinux", options, identity));
}

struct kernel_symbols *kernel_symbols_open(const struct search_options *options, const struct kernel_identity *identity)
{
    struct kernel_symbols *kernel = xcalloc(1, sizeof *kernel);
    kernel->running_once = (struct once)ONCE_INITIALIZER;
    if (options->vmlinux && !options->ignore_vmlinux)
        warn_and_free(options, open_vmlinux(kernel, options->vmlinux, options, identity));
    else if (!options->ignore_vmlinux && !options->kallsyms && identity->build_id.size && has_reference(identity))
        search_vmlinux(kernel, options, identity);
    if (options->kallsyms)
        warn_and_free(options, open_named_list(kernel, options->kallsyms, identity));
    else
        search_list(kernel, options, identity);
    if (kernel->list)
        kernel->list_shift = shift_of_list(kernel->list, identity);

    if (!kernel->vmlinux && !kernel->list) {
        free(kernel);
        return NULL;
    }
    if (!has_reference(identity) && !kernel->is_list_named)
        notify_warning(options->notifier, "the kernel's address was hidden while recording (kernel.kptr_restrict), so "
                                          "kernel names are right only if the machine has not restarted since");
    return kernel;
}

void kernel_symbols_close(struct kernel_symbols *kernel)
{
    if (!kernel)
        return;
    binary_close(kernel->vmlinux);
    kallsyms_close(kernel->list);
    kallsyms_close(kernel->running);
    free(kernel);
}

static void open_running(void *object)
{
    struct kernel_symbols *kernel = object;
    kernel->running = kallsyms_open_running();
    if (kernel->running && kallsyms_landmarks(kernel->running)->stext != kallsyms_landmarks(kernel->list)->stext)
        kallsyms_close(TAKE(kernel->running));
}

/* NULL if the only list is of another boot, whose modules lay elsewhere. */
static const struct kallsyms *list_for_modules(struct kernel_symbols *kernel)
{
    if (!kernel->list || kernel->list_shift)
        return NULL;
    if (kernel->may_ask_running)
        run_once(&kernel->running_once, open_running, kernel);
    return kernel->running ? kernel->running : kernel->list;
}

static bool find_in_modules(struct kernel_symbols *kernel, uint64_t address, struct symbol *out)
{
    const struct kallsyms *list = list_for_modules(kernel);
    return list && kallsyms_find(list, true, address, out);
}

/* A module that is rebuilt and loaded again often gets its old address. */
static bool has_been_replaced(const struct recorded_module *module)
{
    const char *name = module->name + (module->name[0] == '[');
    AUTO_FREE char *bare_name = xstrndup(name, strcspn(name, "]/"));
    struct build_id loaded = kernel_module_build_id(bare_name);
    return module->build_id.size && loaded.size && !build_id_equals(&module->build_id, &loaded);
}

bool kernel_find_module_symbol(struct kernel_symbols *kernel, const struct recorded_module *module, uint64_t address,
                               struct symbol *out)
{
    if (module->file && module->build_id.size && binary_find_symbol(module->file, address - module->start, out)) {
        out->start += module->start;
        return true;
    }
    const struct kallsyms *list = kernel ? list_for_modules(kernel) : NULL;
    return list && kallsyms_find_in_module(list, module->name, module->start, address, out) &&
           !(kernel->is_running && has_been_replaced(module));
}

bool kernel_find_symbol(struct kernel_symbols *kernel, uint64_t address, struct symbol *out)
{
    if (kernel->vmlinux && binary_find_symbol(kernel->vmlinux, address - kernel->vmlinux_shift, out))
        out->start += kernel->vmlinux_shift;
    else if (kernel->list && kallsyms_find(kernel->list, false, address - kernel->list_shift, out))
        out->start += kernel->list_shift;
    else
        return find_in_modules(kernel, address, out);
    return true;
}

size_t kernel_find_scopes(struct kernel_symbols *kernel, uint64_t address, struct source_scope *out, size_t capacity)
{
    return kernel->vmlinux ? binary_find_scopes(kernel->vmlinux, address - kernel->vmlinux_shift, out, capacity) : 0;
}

struct binary *kernel_image(const struct kernel_symbols *kernel, uint64_t *shift)
{
    *shift = kernel->vmlinux_shift;
    return kernel->vmlinux;
}

void kernel_describe_running(struct running_kernel *out)
{
    *out = (struct running_kernel){.build_id = running_kernel_build_id(), .start_symbol = "_text"};
    CLEANUP(kallsyms_closep) struct kallsyms *list = kallsyms_open_running();
    if (!list)
        return;
    const struct kallsyms_landmarks *landmarks = kallsyms_landmarks(list);
    out->start_symbol = landmarks->text ? "_text" : "_stext";
    out->text_start = landmarks->text ? landmarks->text : landmarks->stext;
    out->text_end = landmarks->etext;
}
