#include "events/probe/variables.h"

#include "base/text.h"
#include "events/probe/btf_variables.h"
#include "events/probe/dwarf_types.h"
#include "events/probe/lines.h"
#include "events/probe/locations.h"
#include "events/probe/processor.h"

enum {
    DEEPEST_NAMESPACE = 16
};

static const char *name_address(const struct fetch_context *context, uint64_t address)
{
    return probe_target_memory(context->target, context->probe_address, address);
}

struct fetch_context fetch_context_at(struct probe_target *target, uint64_t address)
{
    return (struct fetch_context){
        .arena = &target->arena, .name_address = name_address, .target = target, .probe_address = address};
}

struct variable *variables_find(const variables *list, const char *name)
{
    vec_foreach (variable, list)
        if (text_equals(variable->name, name))
            return variable;
    return NULL;
}

/* A variable that is only declared here is found by its symbol. */
static struct value_location external_location(const struct frame_view *view, Dwarf_Die *die, const char *name)
{
    const struct probe_target *target = view->fetch->target;
    const char *mangled = die_string(view->dw, die, DW_AT_linkage_name);
    const struct probe_symbol *symbol = probe_image_symbol(&target->image, mangled ? mangled : name);
    if (!symbol || !probe_target_is_unique(target, symbol))
        return (struct value_location){.pieces[0].place.kind = PLACE_UNREACHABLE};
    return (struct value_location){.pieces[0].place = {PLACE_MEMORY, .offset = (int64_t)symbol->address}};
}

/* The scope is NULL for a global. It replaces an earlier one of its name. */
static void add_variable(const struct frame_view *view, Dwarf_Die *die, struct probe_scope *scope, variables *out)
{
    const struct libdw *dw = view->dw;
    int tag = dw->tag(die);
    const char *name =
        tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ? die_string(dw, die, DW_AT_name) : NULL;
    if (!name)
        return;
    struct variable variable = {name, .is_parameter = tag == DW_TAG_formal_parameter, dwarf_type_of(dw, die)};
    struct variable *earlier = variables_find(out, name);
    bool is_declaration = die_has_own(dw, die, DW_AT_declaration) && !die_has_own(dw, die, DW_AT_const_value);
    if (earlier && is_declaration && !scope)
        return;
    variable.type_name = dwarf_type_name(dw, variable.type, view->fetch->arena);
    variable.location = is_declaration ? external_location(view, die, name) : location_of(view, die);
    variable.ranges = scope ? location_ranges(view, die, scope) : NULL;
    if (earlier)
        *earlier = variable;
    else
        vec_push(out, variable);
}

/* A copy of a function may leave out the variables that it has no place for, and its static ones. */
static void add_locals(const struct frame_view *view, struct probe_scope *scope, variables *out)
{
    Dwarf_Die origin, child;
    if (scope->tag == DW_TAG_lexical_block)
        add_locals(view, scope->parent, out);
    if (die_reference(view->dw, &scope->die, DW_AT_abstract_origin, &origin))
        foreach_child (view->dw, child, &origin)
            add_variable(view, &child, scope, out);
    foreach_child (view->dw, child, &scope->die)
        add_variable(view, &child, scope, out);
}

/* A name that is declared in a namespace does not replace one from outside it. */
static void add_globals(const struct frame_view *view, Dwarf_Die *parent, unsigned depth, struct site_variables *out)
{
    Dwarf_Die child, declaration;
    foreach_child (view->dw, child, parent) {
        int tag = view->dw->tag(&child);
        if (tag == DW_TAG_namespace && depth < DEEPEST_NAMESPACE)
            add_globals(view, &child, depth + 1, out);
        const char *name = tag == DW_TAG_variable ? die_string(view->dw, &child, DW_AT_name) : NULL;
        if (!name || variables_find(&out->locals, name))
            continue;
        const struct variable *earlier = variables_find(&out->globals, name);
        bool is_nested = depth || die_reference(view->dw, &child, DW_AT_specification, &declaration);
        if (!earlier || !is_nested || !variable_is_available(earlier))
            add_variable(view, &child, NULL, &out->globals);
    }
}

static struct value_place find_cfa(struct probe_target *target, uint64_t address)
{
    struct cfi_row row;
    bool is_known = probe_target_cfi_row(target, address, &row) && row.cfa.kind == CFI_IS_REGISTER;
    const char *base = is_known ? register_name(target->arch, row.cfa.base) : NULL;
    return base ? (struct value_place){PLACE_MEMORY, base, row.cfa.offset} : (struct value_place){PLACE_UNREACHABLE};
}

static bool has_unready_parameter(const variables *locals)
{
    vec_foreach (variable, locals)
        if (variable->is_parameter && variable->location.pieces[0].place.kind == PLACE_NOT_READY)
            return true;
    return false;
}

static struct error *find_in_dwarf(struct probe_target *target, const struct probe_site *site,
                                   struct site_variables *out)
{
    struct scope_tree *tree;
    TRY(probe_target_scopes(target, &tree));
    if (!site->scope)
        return error_new("the debug information does not describe the variables there");
    struct probe_scope *function = scope_outermost(site->scope);
    uint64_t body = prologue_end(tree, function);
    out->fetch.types = dwarf_type_system(&tree->dw);
    struct frame_view view = {&tree->dw,
                              &out->fetch,
                              target->arch,
                              site->address,
                              function,
                              find_cfa(target, site->address),
                              site->address >= function->entry && site->address < body};
    add_locals(&view, site->scope, &out->locals);
    if (site->is_entry && has_unready_parameter(&out->locals)) {
        view.address = out->fetch.probe_address = body;
        view.cfa = find_cfa(target, body);
        view.in_prologue = false;
        add_locals(&view, site->scope, &out->locals);
    }
    add_globals(&view, &site->scope->unit->die, 0, out);
    return NULL;
}

static struct error *find_in_btf(struct probe_target *target, const struct probe_site *site, struct site_variables *out)
{
    const struct probe_symbol *symbol = probe_image_function_at(&target->image, site->address);
    if (!site->is_entry || !symbol)
        return error_new("without debug information, only the parameters at a function's entry are known");
    const struct btf *btf;
    TRY(probe_target_types(target, symbol->module, &btf));
    /* A clone, whose name has a suffix, does not keep the calling convention, and so is rightly not found. */
    uint32_t function = btf_find(btf, BTF_KIND_FUNC, site->function);
    if (!function || !probe_target_is_unique(target, symbol))
        return error_hint(error_new("BTF has no certain prototype for '%s'", site->function),
                          "Name registers instead, or install the kernel's debug package.");
    out->fetch.types = btf_type_system(btf);
    btf_parameters(btf, function, target->arch, &target->arena, &out->locals);
    return NULL;
}

struct error *site_variables_find(struct probe_target *target, const struct probe_site *site,
                                  struct site_variables *out)
{
    out->fetch = fetch_context_at(target, site->address);
    return (target->image.file ? find_in_dwarf : find_in_btf)(target, site, out);
}

void site_variables_free(struct site_variables *found)
{
    vec_free(&found->locals);
    vec_free(&found->globals);
}
