#include "events/probe/sites.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"
#include "events/probe/boundary.h"
#include "events/probe/entries.h"
#include "events/probe/lines.h"
#include "events/probe/source_text.h"

static int compare_sites(const void *left, const void *right)
{
    const struct probe_site *a = left, *b = right;
    int order = compare_u64(a->address, b->address);
    order = order ? order : b->is_entry - a->is_entry;
    order = order ? order : compare_u64(!a->scope, !b->scope);
    return order || !a->scope || !b->scope ? order
                                           : compare_u64((uintptr_t)a->scope->die.addr, (uintptr_t)b->scope->die.addr);
}

/* Optimisation can start two inlined copies of a function at one instruction, which then stands for two calls. */
static bool is_same_site(const struct probe_site *a, const struct probe_site *b)
{
    const struct probe_scope *first = scope_function(a->scope), *second = scope_function(b->scope);
    bool are_two_copies =
        first && second && first != second && first->parent && second->parent && text_equals(a->function, b->function);
    return a->address == b->address && !are_two_copies;
}

static void keep_distinct(sites *list)
{
    size_t count = 0;
    vec_sort(list, compare_sites);
    vec_foreach (site, list)
        if (!count || !is_same_site(site, &list->items[count - 1]))
            list->items[count++] = *site;
    list->count = count;
}

static char *without_blanks(const char *text)
{
    char *copy = xstrdup(text), *next = copy;
    for (; *text; text++)
        if (!strchr(" \t\r", *text))
            *next++ = *text;
    *next = 0;
    return copy;
}

static struct error *keep_matching(struct probe_target *target, const struct scope_tree *tree, const char *pattern,
                                   statements *list)
{
    CLEANUP(source_text_free) struct source_text source = {0};
    const char *file = NULL;
    size_t count = 0;
    vec_foreach (statement, list) {
        if (!file || strcmp(file, statement->file) != 0)
            TRY(source_text_read(tree, statement, target->options->source_directory, &source));
        file = statement->file;
        size_t index = (size_t)statement->line - 1;
        AUTO_FREE char *line = without_blanks(index < source.lines.count ? source.lines.items[index] : "");
        if (fnmatch(pattern, line, 0) == 0)
            list->items[count++] = *statement;
    }
    list->count = count;
    return NULL;
}

static struct error *find_lines(struct probe_target *target, const struct probe_spec *spec, sites *out)
{
    struct scope_tree *tree;
    TRY(probe_target_scopes(target, &tree));
    AUTO_VEC statements found = statements_find(tree, spec);
    if (spec->lazy_pattern)
        TRY(keep_matching(target, tree, spec->lazy_pattern, &found));
    statements_keep_first(&found);
    vec_foreach (statement, &found) {
        struct probe_scope *function = scope_function(statement->scope);
        const struct probe_symbol *symbol = probe_image_function_at(&target->image, statement->address);
        if (function && function->parent && target->options->no_inlines)
            continue;
        struct probe_site site = {statement->address, symbol ? symbol->name : "", statement->scope};
        if (function) {
            site.function = scope_name(tree, function);
            site.is_entry = !function->parent && function->entry == site.address;
        }
        vec_push(out, site);
    }
    if (out->count)
        return NULL;
    return error_hint(error_new("there is no code for that line"), "--line shows the lines that can be probed.");
}

/* Returns the number of inlined copies that were left out. */
static size_t add_described(struct scope_tree *tree, const struct probe_spec *spec, bool takes_inlined, sites *out)
{
    size_t left_out = 0;
    for (struct scope_unit *unit = tree->units; unit; unit = unit->next) {
        for (struct probe_scope *scope = unit->first; scope; scope = scope->next) {
            if (!scope_matches(tree, scope, spec->function, spec->file) || !scope_is_entered(tree, scope))
                continue;
            if (scope->parent && !takes_inlined)
                left_out++;
            else
                vec_push(out, (struct probe_site){scope->entry, scope_name(tree, scope), scope, !scope->parent});
        }
    }
    return left_out;
}

/* Symbols also name aliases, and the functions that have no debug information. */
static struct error *add_symbols(struct probe_target *target, const char *pattern, sites *out)
{
    AUTO_VEC probe_symbols found = {0};
    TRY(probe_image_find(&target->image, pattern, &found));
    vec_foreach (symbol, &found)
        vec_push(out, (struct probe_site){(*symbol)->address, (*symbol)->name, .is_entry = true});
    return NULL;
}

static struct error *move_by_offset(const struct probe_target *target, uint64_t offset, struct probe_site *site)
{
    TRY(check_function_offset(&target->image, site->address, offset));
    *site = (struct probe_site){site->address + offset, site->function};
    return NULL;
}

/* Where an inlined copy starts at the same address, it is the variables of the outer function that are meant. */
static struct probe_scope *own_scope_at(const struct scope_tree *tree, uint64_t address)
{
    struct probe_scope *own = scope_at(tree, address);
    for (struct probe_scope *scope = own; scope; scope = scope->parent)
        if (scope->tag == DW_TAG_inlined_subroutine)
            own = scope->parent;
    return own;
}

static bool holds_inlined_copy(const struct probe_symbol *function, const sites *list)
{
    vec_foreach (site, list)
        if (!site->is_entry && site->address - function->address < function->size)
            return true;
    return false;
}

/* Leaves out the entries whose calls reach another of the places. */
static void drop_wrappers(const struct probe_image *image, const char *pattern, sites *list)
{
    sites kept = {0};
    vec_foreach (site, list) {
        const struct probe_symbol *function = site->is_entry ? probe_image_function_at(image, site->address) : NULL;
        bool is_wrapper = function && function_is_wrapper(function);
        if (!is_wrapper || !(holds_inlined_copy(function, list) || function_forwards(image, function, pattern)))
            vec_push(&kept, *site);
    }
    vec_free(list);
    *list = kept;
}

static void warn_of_return(const struct probe_target *target, const struct probe_spec *spec, size_t inlined_copies)
{
    const struct notifier *notifier = target->options->search.notifier;
    if (is_go_program(target->image.file))
        notify_warning(notifier, "a probe on a return can crash a Go program, whose stacks move");
    else if (target->options->program)
        warn_of_exceptions(target->image.file, notifier);
    if (inlined_copies)
        notify_warning(notifier, "%s: %zu inlined copies have no return to probe", spec->point, inlined_copies);
}

static struct error *find_functions(struct probe_target *target, const struct probe_spec *spec, sites *out)
{
    struct scope_tree *tree = NULL;
    size_t left_out = 0;
    if (spec->file || probe_image_described(&target->image)) {
        TRY(probe_target_scopes(target, &tree));
        left_out = add_described(tree, spec, !spec->is_return && !spec->offset && !target->options->no_inlines, out);
    }
    CLEANUP(error_freep)
    struct error *no_symbol = spec->file ? NULL : add_symbols(target, spec->function, out);
    if (no_symbol && no_symbol->number != ENOENT)
        return TAKE(no_symbol);
    if (!out->count && left_out)
        return error_new("the function is always inlined, so it has no return, offsets or entry of its own");
    if (!out->count)
        return no_symbol ? TAKE(no_symbol) : error_new("no file '%s' has such a function", spec->file);
    if (spec->is_return)
        warn_of_return(target, spec, left_out);
    keep_distinct(out);
    drop_wrappers(&target->image, spec->function, out);
    vec_foreach (site, out) {
        if (spec->offset)
            TRY(move_by_offset(target, spec->offset, site));
        else if (site->is_entry && !spec->is_return)
            site->address = entry_after_stack_check(&target->image, site->address);
        if (tree && !site->scope)
            site->scope = own_scope_at(tree, site->address);
    }
    return NULL;
}

struct error *sites_find(struct probe_target *target, const struct probe_spec *spec, sites *out)
{
    TRY((spec->last_line ? find_lines : find_functions)(target, spec, out));
    keep_distinct(out);
    if (out->count <= target->options->most_probes)
        return NULL;
    return error_hint(
        error_new("that is %zu places, over the limit of %" PRIu64, out->count, target->options->most_probes),
        "Raise it with --max-probes.");
}
