#include "events/probe/target.h"

#include <inttypes.h>

#include "base/text.h"
#include "binary/kernel_modules.h"
#include "binary/running_kernel.h"
#include "events/probe/kernel_image.h"

#define BTF_FOLDER "/sys/kernel/btf/"

/* tracefs splits a line at blanks, the byte 0xa0 among them, and takes '#' for the start of a comment. */
static bool is_one_word(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at <= ' ' || *at == '#' || *at == 0x7f || *at == 0xa0)
            return false;
    return true;
}

/* A symbol's name must also mean nothing else in the kernel's syntax. */
static bool is_plain_symbol(const char *name)
{
    return is_one_word(name) && !strpbrk(name, "+-:%/()=");
}

static const char *module_name(const char *given, struct arena *arena)
{
    char *name = arena_strdup(arena, text_base_name(given));
    name[strcspn(name, ".")] = 0;
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    return name;
}

struct error *probe_target_open(struct probe_target *target, const struct probe_options *options)
{
    target->options = options;
    if (options->module)
        target->module = module_name(options->module, &target->arena);
    if (options->program)
        TRY(probe_image_open(&target->image, options->root ? options->root : "", options->program, &options->search));
    else if (options->module && strchr(options->module, '/'))
        TRY(probe_image_open(&target->image, "", options->module, &options->search));
    else
        TRY(kernel_image_open(&target->image, target->module, &options->search));
    target->arch = target->image.file ? target->image.file->arch : ARCH_HOST;
    return NULL;
}

void probe_target_close(struct probe_target *target)
{
    btf_close(target->module_types);
    btf_close(target->kernel_types);
    if (target->cfi)
        cfi_close(target->cfi);
    binary_close(target->binary);
    scope_tree_close(&target->tree);
    probe_image_close(&target->image);
    arena_free(&target->arena);
    *target = (struct probe_target){0};
}

struct error *probe_target_scopes(struct probe_target *target, struct scope_tree **out)
{
    if (!probe_image_described(&target->image))
        return error_hint(error_new("there is no debug information for '%s'", target->image.path), "%s",
                          target->options->program ? "Compile it with -g, or install its debug package."
                                                   : "Install the kernel's debug package, or name a vmlinux with -k.");
    if (!target->tree.dw.dwarf) {
        scope_tree_close(&target->tree);
        TRY(scope_tree_open(&target->tree, &target->image));
    }
    *out = &target->tree;
    return NULL;
}

struct error *probe_target_types(struct probe_target *target, const char *module, const struct btf **out)
{
    if (!target->kernel_types)
        TRY(error_hint(btf_open(BTF_FOLDER "vmlinux", NULL, &target->kernel_types),
                       "This kernel has no BTF. Install its debug package, or name a vmlinux with -k."));
    if (module && !(target->typed_module && text_equals(module, target->typed_module))) {
        AUTO_FREE char *path = xasprintf(BTF_FOLDER "%s", module);
        btf_close(TAKE(target->module_types));
        target->typed_module = NULL;
        TRY(btf_open(path, target->kernel_types, &target->module_types));
        target->typed_module = module;
    }
    *out = module ? target->module_types : target->kernel_types;
    return NULL;
}

bool probe_target_cfi_row(struct probe_target *target, uint64_t address, struct cfi_row *out)
{
    if (!target->binary && target->image.file->type != ET_REL)
        error_free(binary_open(target->image.file->path, &target->binary));
    if (target->binary && !target->cfi)
        target->cfi = cfi_open(target->binary);
    return target->cfi && cfi_find_row(target->cfi, address, out);
}

bool probe_target_is_unique(const struct probe_target *target, const struct probe_symbol *symbol)
{
    vec_foreach (other, &target->image.symbols)
        if (other->address != symbol->address && text_equals(other->mangled, symbol->mangled) &&
            text_equals(other->module ? other->module : "", symbol->module ? symbol->module : ""))
            return false;
    return true;
}

static struct error *program_point(struct probe_target *target, uint64_t address, const char **out)
{
    uint64_t offset;
    if (!is_one_word(target->image.path))
        return error_hint(
            error_new("tracefs cannot take the path '%s', which has a blank, a '#' or a control character",
                      target->image.path),
            "Probe a hard link to the file: it is the same file to the kernel.");
    TRY(probe_image_offset(&target->image, address, &offset));
    *out = arena_printf(&target->arena, "%s:0x%" PRIx64, target->image.path, offset);
    return NULL;
}

struct error *probe_target_point(struct probe_target *target, uint64_t address, bool is_return, const char **out)
{
    if (target->options->program)
        return program_point(target, address, out);
    const struct probe_symbol *symbol = probe_image_function_at(&target->image, address);
    if (!symbol)
        return error_new("no function of '%s' holds the address %#" PRIx64, target->image.path, address);
    const char *module = target->module ? target->module : symbol->module;
    const struct probe_symbol *text = module ? NULL : probe_image_symbol(&target->image, "_text");
    if (text && text->address <= address && !(is_return && probe_target_is_unique(target, symbol)))
        symbol = text;
    else if (!probe_target_is_unique(target, symbol))
        return error_new("several functions are called '%s', and the kernel cannot be told which", symbol->mangled);
    if (!is_plain_symbol(symbol->mangled) || (module && !is_plain_symbol(module)))
        return error_new("tracefs cannot take the name of '%s', or of its module", symbol->mangled);
    *out = arena_printf(&target->arena, "%s%s%s+%" PRIu64, module ? module : "", module ? ":" : "", symbol->mangled,
                        address - symbol->address);
    return NULL;
}

static const char *kernel_memory(struct probe_target *target, uint64_t address)
{
    /* What lies below the code is a variable of which each CPU has its own. */
    const struct probe_symbol *text = probe_image_symbol(&target->image, "_text");
    vec_foreach (symbol, &target->image.symbols)
        if (address - symbol->address < symbol->size && (!text || address >= text->address) &&
            is_plain_symbol(symbol->mangled) && probe_target_is_unique(target, symbol))
            return arena_printf(&target->arena, "@%s+%" PRIu64, symbol->mangled, address - symbol->address);
    return NULL;
}

const char *probe_target_memory(struct probe_target *target, uint64_t probe_address, uint64_t address)
{
    if (!target->options->program)
        return kernel_memory(target, address);
    /* The kernel counts from where the file would start if it were all mapped as the probed code is. */
    uint64_t probe_offset;
    CLEANUP(error_freep) struct error *error = probe_image_offset(&target->image, probe_address, &probe_offset);
    return error ? NULL : arena_printf(&target->arena, "@+0x%" PRIx64, address - probe_address + probe_offset);
}

struct error *probe_target_check_running(const struct probe_target *target)
{
    if (target->options->program || !target->image.file)
        return NULL;
    struct build_id id = target->module ? kernel_module_build_id(target->module) : running_kernel_build_id();
    if (!id.size || build_id_equals(&id, &target->image.file->build_id))
        return NULL;
    return error_hint(error_new("'%s' is not the one that is running: their build ids differ", target->image.path),
                      "--definition shows probes for another kernel.");
}
