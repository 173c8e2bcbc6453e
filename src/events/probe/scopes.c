#include "events/probe/scopes.h"

#include "base/text.h"
#include "binary/demangle.h"
#include "events/probe/names.h"

enum {
    DEEPEST = 256
};

struct walk {
    struct scope_tree *tree;
    struct scope_unit *unit;
    struct probe_scope **last, **last_outermost;
};

static bool find_entry(const struct libdw *dw, Dwarf_Die *die, uint64_t *entry)
{
    Dwarf_Addr base, end;
    return dw->entrypc(die, entry) == 0 || dw->ranges(die, 0, &base, entry, &end) > 0;
}

/* The functions that a linker discards keep their entries, at addresses near zero. */
static bool is_code(const struct probe_image *image, uint64_t address)
{
    vec_foreach (section, &probe_image_described(image)->sections)
        if (section->flags & SHF_EXECINSTR && address - section->address < section->size)
            return true;
    return false;
}

static struct probe_scope *add_scope(struct walk *walk, Dwarf_Die *die, int tag, struct probe_scope *parent)
{
    struct probe_scope scope = {*die, tag, .unit = walk->unit, .parent = tag == DW_TAG_subprogram ? NULL : parent};
    if ((tag != DW_TAG_subprogram && !parent) || !find_entry(&walk->tree->dw, die, &scope.entry) ||
        !is_code(walk->tree->image, scope.entry))
        return NULL;
    struct probe_scope *added = arena_copy(&walk->tree->arena, &scope, sizeof scope);
    *walk->last = added;
    walk->last = &added->next;
    if (added->parent) {
        added->sibling = added->parent->first_child;
        added->parent->first_child = added;
    } else {
        *walk->last_outermost = added;
        walk->last_outermost = &added->sibling;
    }
    return added;
}

static void add_children(struct walk *walk, Dwarf_Die *die, struct probe_scope *parent, unsigned depth)
{
    const struct libdw *dw = &walk->tree->dw;
    Dwarf_Die child;
    if (depth == DEEPEST)
        return;
    foreach_child (dw, child, die) {
        int tag = dw->tag(&child);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) {
            struct probe_scope *added = add_scope(walk, &child, tag, parent);
            add_children(walk, &child, added || tag == DW_TAG_subprogram ? added : parent, depth + 1);
        } else if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
                   tag == DW_TAG_structure_type) {
            add_children(walk, &child, NULL, depth + 1);
        }
    }
}

struct error *scope_tree_open(struct scope_tree *tree, const struct probe_image *image)
{
    tree->image = image;
    TRY(libdw_open(&tree->dw, probe_image_described(image)));
    struct scope_unit **last = &tree->units;
    Dwarf_CU *header = NULL;
    Dwarf_Die die, split;
    for (uint8_t type; tree->dw.get_units(tree->dw.dwarf, header, &header, NULL, &type, &die, &split) == 0;) {
        if (type != DW_UT_compile && (type != DW_UT_skeleton || !split.addr))
            continue;
        struct scope_unit *unit = *last = arena_new(&tree->arena, struct scope_unit);
        last = &unit->next;
        unit->die = type == DW_UT_skeleton ? split : die;
        add_children(&(struct walk){tree, unit, &unit->first, &unit->first}, &unit->die, NULL, 0);
    }
    return NULL;
}

void scope_tree_close(struct scope_tree *tree)
{
    libdw_close(&tree->dw);
    arena_free(&tree->arena);
    tree->units = NULL;
}

struct probe_scope *scope_in_unit_at(const struct scope_tree *tree, const struct scope_unit *unit, uint64_t address)
{
    struct probe_scope *found = NULL;
    for (struct probe_scope *scope = unit->first; scope;) {
        if (tree->dw.haspc(&scope->die, address) > 0) {
            found = scope;
            scope = scope->first_child;
        } else {
            scope = scope->sibling;
        }
    }
    return found;
}

struct probe_scope *scope_at(const struct scope_tree *tree, uint64_t address)
{
    struct probe_scope *found = NULL;
    for (const struct scope_unit *unit = tree->units; unit && !found; unit = unit->next)
        found = scope_in_unit_at(tree, unit, address);
    return found;
}

struct probe_scope *scope_function(struct probe_scope *scope)
{
    while (scope && scope->tag == DW_TAG_lexical_block)
        scope = scope->parent;
    return scope;
}

struct probe_scope *scope_outermost(struct probe_scope *scope)
{
    while (scope->parent)
        scope = scope->parent;
    return scope;
}

int scope_declared_line(const struct libdw *dw, struct probe_scope *function)
{
    return (int)(die_number(dw, &function->die, DW_AT_decl_line, 0) & INT32_MAX);
}

static const struct probe_symbol *symbol_of(const struct scope_tree *tree, const struct probe_scope *function)
{
    const struct probe_symbol *symbol = function->parent ? NULL : probe_image_function_at(tree->image, function->entry);
    return symbol && symbol->address == function->entry && !symbol->is_indirect ? symbol : NULL;
}

const char *scope_name(struct scope_tree *tree, struct probe_scope *function)
{
    const char *mangled = die_string(&tree->dw, &function->die, DW_AT_linkage_name);
    AUTO_FREE char *demangled = mangled ? demangle(mangled) : NULL;
    if (demangled)
        return arena_strdup(&tree->arena, demangled);
    const struct probe_symbol *symbol = symbol_of(tree, function);
    const char *name = die_string(&tree->dw, &function->die, DW_AT_name);
    if (symbol && (!name || symbol->name != symbol->mangled))
        return symbol->name;
    return name ? name : "";
}

static bool name_matches(const struct scope_tree *tree, struct probe_scope *function, const char *pattern)
{
    const char *name = die_string(&tree->dw, &function->die, DW_AT_name);
    if (name && function_name_matches(pattern, name))
        return true;
    const struct probe_symbol *symbol = symbol_of(tree, function);
    if (symbol && (function_name_matches(pattern, symbol->name) || text_equals(pattern, symbol->mangled)))
        return true;
    const char *mangled = die_string(&tree->dw, &function->die, DW_AT_linkage_name);
    AUTO_FREE char *demangled = mangled ? demangle(mangled) : NULL;
    return (mangled && text_equals(pattern, mangled)) || (demangled && function_name_matches(pattern, demangled));
}

bool scope_matches(const struct scope_tree *tree, struct probe_scope *scope, const char *pattern, const char *file)
{
    return scope->tag != DW_TAG_lexical_block && name_matches(tree, scope, pattern) &&
           (!file || source_path_matches(die_file(&tree->dw, &scope->die, DW_AT_decl_file), file));
}

bool scope_is_entered(const struct scope_tree *tree, struct probe_scope *function)
{
    const struct libdw *dw = &tree->dw;
    const struct probe_symbol *symbol = symbol_of(tree, function);
    if (!function->parent)
        return !symbol || !function_is_fragment(symbol->name);
    /* gcc describes a part that it split off and inlined again as called from the function's own name. */
    Dwarf_Die *die = &function->die;
    return die_number(dw, die, DW_AT_call_line, 0) != die_number(dw, die, DW_AT_decl_line, 1) ||
           die_number(dw, die, DW_AT_call_column, 0) != die_number(dw, die, DW_AT_decl_column, UINT64_MAX) ||
           !text_equals(die_file(dw, die, DW_AT_call_file), die_file(dw, die, DW_AT_decl_file)) ||
           die_number(dw, &scope_function(function->parent)->die, DW_AT_decl_line, 0) !=
               die_number(dw, die, DW_AT_decl_line, 0);
}

bool source_path_matches(const char *path, const char *ending)
{
    while (text_starts_with(ending, "./"))
        ending += 2;
    if (*ending == '/' && *path && *path != '/')
        return source_path_matches(ending, path);
    size_t before = strlen(path) - strlen(ending);
    return text_ends_with(path, ending) && (!before || path[before - 1] == '/');
}
