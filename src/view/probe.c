#include "view/probe.h"

#include <inttypes.h>
#include <limits.h>

#include "base/disarmed.h"
#include "events/probe/filter.h"
#include "events/probe/lines.h"
#include "events/probe/source_text.h"
#include "events/probe/variables.h"

enum {
    TRAILING_LINES = 3
};

typedef VEC(const char *) texts;

static void write_sorted(texts *lines, const char *indent, struct output *out)
{
    vec_sort(lines, text_compare_items);
    vec_foreach (line, lines)
        if (line == lines->items || !text_equals(line[-1], *line))
            output_printf(out, "%s%s\n", indent, *line);
}

static const char *disarmed(struct arena *arena, const char *name)
{
    return text_disarmed(arena_strdup(arena, name));
}

void probe_write_functions(const struct probe_target *target, const struct probe_listing *listing, struct output *out)
{
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_VEC texts names = {0};
    vec_foreach (symbol, &target->image.symbols) {
        const char *name = listing->demangles ? symbol->name : symbol->mangled;
        if (symbol->is_function && (target->module || !symbol->module) && probe_filter_matches(listing->filter, name))
            vec_push(&names, disarmed(&arena, name));
    }
    write_sorted(&names, "", out);
}

/* The statements are those of one function, or of one file. */
static struct error *write_source(struct probe_target *target, struct scope_tree *tree, const struct probe_spec *spec,
                                  const struct statement *statement, const struct statement *last, struct output *out)
{
    CLEANUP(source_text_free) struct source_text source = {0};
    TRY(source_text_read(tree, statement, target->options->source_directory, &source));
    int64_t origin = statement->function_line;
    int64_t start = origin + spec->first_line ? origin + spec->first_line : 1;
    int64_t end = spec->last_line == INT_MAX ? (int64_t)last->line + TRAILING_LINES : origin + spec->last_line;
    const char *path = disarmed(&target->arena, source.path);
    if (spec->function)
        output_printf(out, "<%s@%s:%d>\n", spec->function, path, spec->first_line);
    else
        output_printf(out, "<%s:%" PRId64 ">\n", path, start);
    for (int64_t line = start; line <= end && line <= (int64_t)source.lines.count; line++) {
        while (statement < last && statement->line < line)
            statement++;
        if (statement->line == line)
            output_signed(out, line - origin, 7);
        output_repeat(out, ' ', statement->line == line ? 2 : 9);
        AUTO_FREE char *text = xstrdup(source.lines.items[line - 1]);
        text_disarm_lines(text, strlen(text));
        output_printf(out, "%s\n", text);
    }
    return NULL;
}

struct error *probe_write_lines(struct probe_target *target, const struct probe_spec *spec, struct output *out)
{
    struct scope_tree *tree;
    TRY(probe_target_scopes(target, &tree));
    AUTO_VEC statements found = statements_find(tree, spec);
    if (!found.count)
        return error_new("the debug information of '%s' has no code for '%s'", target->image.path, spec->point);
    const struct statement *first = found.items;
    vec_foreach (last, &found) {
        if (last < vec_last(&found) && last[1].function_line == last->function_line &&
            text_equals(last[1].file, last->file))
            continue;
        TRY(write_source(target, tree, spec, first, last, out));
        first = last + 1;
    }
    return NULL;
}

static void add_variable_lines(struct arena *arena, const variables *list, const struct probe_listing *listing,
                               const char *function, texts *lines)
{
    vec_foreach (variable, list) {
        bool is_available = variable_is_available(variable);
        if ((!is_available && !(listing->shows_ranges && variable->ranges)) ||
            !probe_filter_matches(listing->filter, variable->name))
            continue;
        const char *line =
            arena_printf(arena, "%s\t%s", disarmed(arena, variable->type_name), disarmed(arena, variable->name));
        if (listing->shows_ranges)
            line = arena_printf(arena, "[%s]\t%s", is_available ? "VAL" : "INV", line);
        if (listing->shows_ranges && variable->ranges)
            line = arena_printf(arena, "%s\t@<%s+[%s]>", line, function, variable->ranges);
        vec_push(lines, line);
    }
}

static struct error *write_site(struct probe_target *target, const struct probe_site *site,
                                const struct probe_listing *listing, struct output *out)
{
    CLEANUP(site_variables_free) struct site_variables found = {0};
    TRY(site_variables_find(target, site, &found));
    const struct probe_symbol *symbol = probe_image_function_at(&target->image, site->address);
    const char *name = symbol ? symbol->name : site->function;
    if (site->scope && symbol && scope_outermost(site->scope)->entry == symbol->address)
        name = scope_name(&target->tree, scope_outermost(site->scope));
    const char *function = disarmed(&target->arena, name);
    output_printf(out, "\t@<%s+%" PRIu64 ">\n", function, symbol ? site->address - symbol->address : 0);
    AUTO_VEC texts lines = {0};
    add_variable_lines(&target->arena, &found.locals, listing, function, &lines);
    if (listing->shows_globals)
        add_variable_lines(&target->arena, &found.globals, listing, function, &lines);
    if (!lines.count)
        vec_push(&lines, "(No matched variables)");
    write_sorted(&lines, "\t\t", out);
    return NULL;
}

struct error *probe_write_variables(struct probe_target *target, const struct probe_spec *spec,
                                    const struct probe_listing *listing, struct output *out)
{
    AUTO_VEC sites found = {0};
    if (spec->arguments || spec->marker || spec->is_return)
        return error_new("--vars takes a function or a line, without arguments or %%return");
    TRY(sites_find(target, spec, &found));
    output_printf(out, "Available variables at %s\n", spec->point);
    vec_foreach (site, &found)
        TRY(write_site(target, site, listing, out));
    return NULL;
}

static void write_event(const struct probe *probe, const char *place, const char *arguments, struct output *out)
{
    AUTO_FREE char *name = xasprintf("%s:%s", probe->group, probe->event);
    output_printf_disarmed(out, "  %-20s (on %s%s%s)", name, place, *arguments ? " with" : "", arguments);
    output_char(out, '\n');
}

static const char *argument_names(const char *arguments, struct output *names)
{
    for (const char *at = arguments; *at; at = strchrnul(at + 1, ' '))
        output_bytes(names, at, strcspn(at + 1, "= ") + 1);
    return output_string(names);
}

void probe_write_existing(const probes *list, struct probe_options options, const char *filter, struct output *out)
{
    CLEANUP(probe_target_close) struct probe_target target = {0};
    /* The kernel's come first, and within each kind the returns last. */
    for (int round = 0; round < 4; round++) {
        vec_foreach (probe, list) {
            CLEANUP(output_free) struct output names = {0};
            if (2 * probe->is_user + probe->is_return == round && probe_is_selected(probe, filter))
                write_event(probe, probe_describe(&target, &options, probe), argument_names(probe->arguments, &names),
                            out);
        }
    }
}

void probe_write_added(const struct probe_target *target, const probes *list, struct output *out)
{
    const char *owner = target->options->program ? target->image.path : target->module;
    output_printf(out, "Added new event%s:\n", list->count > 1 ? "s" : "");
    vec_foreach (probe, list) {
        CLEANUP(output_free) struct output names = {0};
        for (const struct probe_argument *argument = probe->spec->arguments; argument; argument = argument->next) {
            bool is_named = argument->name && !text_equals(argument->name, argument->text);
            output_printf(&names, " %s%s%s", is_named ? argument->name : "", is_named ? "=" : "", argument->text);
        }
        const char *marker = probe->spec->marker ? strchr(probe->spec->marker, ':') : NULL;
        AUTO_FREE char *place = xasprintf("%s%s%s%s", marker ? "%" : "", marker ? marker + 1 : probe->spec->point,
                                          owner ? " in " : "", owner ? owner : "");
        write_event(probe, place, output_string(&names), out);
    }
    output_printf(out, "\nYou can now use it in all perf tools, such as:\n\n\tsear record -e %s:%s -aR sleep 1\n\n",
                  vec_last(list)->group, vec_last(list)->event);
}
