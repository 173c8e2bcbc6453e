#include "binary/kernel.h"

#include "base/text.h"
#include "binary/binary_image.h"
#include "binary/kallsyms.h"
#include "binary/once.h"
#include "binary/running_kernel.h"

/* A shift is what must be added to a source's address to give the recording's. */
struct kernel_symbols {
    struct binary *vmlinux;
    uint64_t vmlinux_shift;

    struct kallsyms *list;
    uint64_t list_shift;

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

static void open_list(struct kernel_symbols *kernel, const struct search_options *options,
                      const struct kernel_identity *identity)
{
    if (options->kallsyms) {
        warn_and_free(options, kallsyms_open(options->kallsyms, &kernel->list));
    } else {
        /* The saved copy comes first, as it reads ten times faster than the kernel prints. */
        AUTO_FREE char *saved = search_cached_path(options, &identity->build_id, "kallsyms");
        if (saved)
            error_free(kallsyms_open(saved, &kernel->list));
        kernel->may_ask_running = !options->symfs && is_running(identity);
        /* With no reference, the present boot is likelier to be the recorded one than the boot of the copy. */
        struct kallsyms *running = NULL;
        if (kernel->may_ask_running &&
            (!kernel->list || shift_of_list(kernel->list, identity) || !has_reference(identity)))
            running = kallsyms_open_running();
        if (running) {
            kallsyms_close(kernel->list);
            kernel->list = running;
            kernel->may_ask_running = false;
        }
    }
    if (kernel->list)
        kernel->list_shift = shift_of_list(kernel->list, identity);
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
    open_list(kernel, options, identity);

    if (!kernel->vmlinux && !kernel->list) {
        free(kernel);
        return NULL;
    }
    if (identity->reference_symbol && !identity->reference_address)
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

static bool find_in_modules(struct kernel_symbols *kernel, uint64_t address, struct symbol *out)
{
    /* A shift means another boot, whose modules lay elsewhere. */
    if (!kernel->list || kernel->list_shift)
        return false;
    if (kernel->may_ask_running)
        run_once(&kernel->running_once, open_running, kernel);
    return kallsyms_find(kernel->running ? kernel->running : kernel->list, true, address, out);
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

void kernel_describe_running(struct running_kernel *out)
{
    *out = (struct running_kernel){.build_id = running_kernel_build_id()};
    CLEANUP(kallsyms_closep) struct kallsyms *list = kallsyms_open_running();
    if (!list)
        return;
    const struct kallsyms_landmarks *landmarks = kallsyms_landmarks(list);
    out->text_start = landmarks->text;
    out->text_end = landmarks->etext;
}
