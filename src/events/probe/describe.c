#include "events/probe/define.h"

#include <inttypes.h>

#include "base/text.h"
#include "events/probe/lines.h"

enum {
    LONGEST_FILE_NAME = 30
};

static void switch_target(struct probe_target *target, struct probe_options *options, const char *program,
                          const char *module)
{
    if (target->options && text_equals_or_both_null(options->program, program) &&
        text_equals_or_both_null(options->module, module))
        return;
    probe_target_close(target);
    options->program = program ? arena_strdup(&target->arena, program) : NULL;
    options->module = module ? arena_strdup(&target->arena, module) : NULL;
    error_free(probe_target_open(target, options));
}

static bool find_in_program(const struct probe_image *image, const char *place, uint64_t *address)
{
    return image->file && probe_image_code_at(image, strtoull(place, NULL, 0), address);
}

static bool find_in_kernel(const struct probe_image *image, const char *place, uint64_t *address)
{
    size_t length = strcspn(place, "+");
    AUTO_FREE char *name = xstrndup(place, length);
    const struct probe_symbol *symbol = probe_image_symbol(image, name);
    *address = symbol ? symbol->address + strtoull(place + length, NULL, 0) : 0;
    return symbol;
}

static const char *end_of_path(const char *path)
{
    if (strlen(path) <= LONGEST_FILE_NAME)
        return path;
    const char *end = path + strlen(path) - LONGEST_FILE_NAME;
    return strchr(end, '/') ? strchr(end, '/') + 1 : end;
}

/* NULL where the debug information does not tell. */
static const char *describe_by_line(struct probe_target *target, uint64_t address, const char *suffix)
{
    struct scope_tree *tree;
    CLEANUP(error_freep) struct error *error = probe_target_scopes(target, &tree);
    struct probe_scope *function = error ? NULL : scope_function(scope_at(tree, address));
    if (!function)
        return NULL;
    /* The start of an inlined copy is told as the line that calls it. */
    int64_t line = 0;
    for (; function->parent && function->entry == address; function = scope_function(function->parent))
        line = (uint32_t)die_number(&tree->dw, &function->die, DW_AT_call_line, 0);
    const char *name = scope_name(tree, function);
    const char *file = end_of_path(die_file(&tree->dw, &function->die, DW_AT_decl_file));
    if (address == function->entry)
        return arena_printf(&target->arena, "%s%s@%s", name, suffix, file);
    line = (line ? line : line_at(tree, function, address)) - scope_declared_line(&tree->dw, function);
    if (line > 0)
        return arena_printf(&target->arena, "%s:%" PRId64 "@%s", name, line, file);
    uint64_t offset = address - function->entry;
    return function->parent || address < function->entry
               ? NULL
               : arena_printf(&target->arena, "%s+%" PRIu64 "@%s", name, offset, file);
}

static const char *describe_address(struct probe_target *target, uint64_t address, const char *suffix)
{
    const char *text = describe_by_line(target, address, suffix);
    const struct probe_symbol *symbol = probe_image_function_at(&target->image, address);
    if (text || !symbol)
        return text;
    if (address == symbol->address)
        return arena_printf(&target->arena, "%s%s", symbol->name, suffix);
    return arena_printf(&target->arena, "%s+%" PRIu64 "%s", symbol->name, address - symbol->address, suffix);
}

const char *probe_describe(struct probe_target *target, struct probe_options *options, const struct probe *probe)
{
    const char *colon = strrchr(probe->point, ':');
    AUTO_FREE char *owner = colon ? xstrndup(probe->point, (size_t)(colon - probe->point)) : NULL;
    const char *place = colon ? colon + 1 : probe->point;
    const char *suffix = probe->is_return ? "%return" : "";
    switch_target(target, options, probe->is_user ? owner : NULL, probe->is_user ? NULL : owner);
    uint64_t address;
    bool is_found = (probe->is_user ? find_in_program : find_in_kernel)(&target->image, place, &address);
    const char *text = is_found ? describe_address(target, address, suffix) : NULL;
    return arena_printf(&target->arena, "%s%s%s%s", text ? text : place, text ? "" : suffix, owner ? " in " : "",
                        owner ? owner : "");
}
