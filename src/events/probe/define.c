#include "events/probe/define.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/output.h"
#include "base/text.h"
#include "events/probe/boundary.h"
#include "events/probe/entries.h"
#include "events/probe/markers.h"
#include "events/probe/names.h"
#include "events/probe/variables.h"

/* The kernel's limits, less room for the number that tells equal names apart. */
enum {
    LONGEST_GROUP = 63,
    LONGEST_EVENT = 58,
    LONGEST_ARGUMENT_NAME = 28
};

struct argument_list {
    struct output text;
    struct intern_table names;
};

static void argument_list_free(struct argument_list *list)
{
    output_free(&list->text);
    intern_free(&list->names);
}

static void add_argument(struct argument_list *list, const char *name, const char *fetch)
{
    if (!name) {
        output_printf(&list->text, " %s", fetch);
        return;
    }
    AUTO_FREE char *stem =
        is_tracefs_name(name) ? xstrndup(name, LONGEST_ARGUMENT_NAME) : tracefs_name_from(name, LONGEST_ARGUMENT_NAME);
    AUTO_FREE char *unique = xstrdup(stem);
    for (unsigned number = 1; intern_find(&list->names, unique, strlen(unique)) != INTERN_ABSENT; number++) {
        free(unique);
        unique = xasprintf("%s_%u", stem, number);
    }
    intern(&list->names, unique, strlen(unique));
    output_printf(&list->text, " %s=%s", unique, fetch);
}

static struct error *add_raw(struct argument_list *list, const struct probe_argument *argument)
{
    for (const char *at = argument->text; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '#')
            return error_new("tracefs cannot take the argument '%s'", argument->text);
    add_argument(list, argument->name, argument->text);
    return NULL;
}

static void add_all(struct argument_list *list, const struct site_variables *found, bool only_parameters)
{
    vec_foreach (variable, &found->locals) {
        const char *fetch;
        if (only_parameters && !variable->is_parameter)
            continue;
        CLEANUP(error_freep)
        struct error *error = fetch_text(&found->fetch, variable, &(struct probe_argument){0}, &fetch);
        if (error)
            notify_warning(found->fetch.target->options->search.notifier, "leaving out '%s': %s", variable->name,
                           error->message);
        else
            add_argument(list, variable->name, fetch);
    }
}

static struct error *add_variable(struct argument_list *list, const struct site_variables *found,
                                  const struct probe_argument *argument)
{
    const struct variable *variable = variables_find(&found->locals, argument->variable);
    variable = variable ? variable : variables_find(&found->globals, argument->variable);
    if (!variable)
        return error_hint(error_new("there is no such variable here"), "--vars lists the variables.");
    if (argument->in_user_memory && found->fetch.target->options->program)
        return error_new("@user is for the kernel's probes only");
    const char *fetch;
    TRY(fetch_text(&found->fetch, variable, argument, &fetch));
    const char *name =
        argument->cast ? arena_printf(found->fetch.arena, "%s_%s", variable->name, argument->cast) : variable->name;
    add_argument(list, argument->name ? argument->name : name, fetch);
    return NULL;
}

static const char *legal_name(struct arena *arena, const char *stem, const char *suffix, size_t limit)
{
    AUTO_FREE char *legal = tracefs_name_from(stem, limit - strlen(suffix));
    return arena_printf(arena, "%s%s", legal, suffix);
}

static const char *group_name(struct probe_target *target)
{
    if (!target->options->program)
        return "probe";
    const char *file = text_base_name(target->image.path);
    AUTO_FREE char *stem = xasprintf("probe_%.*s", (int)strcspn(file, ".-+"), file);
    return legal_name(&target->arena, stem, "", LONGEST_GROUP);
}

static const char *event_name(struct arena *arena, const struct probe_spec *spec, const char *function)
{
    bool is_given = spec->function && !is_glob(spec->function) && !text_starts_with(spec->function, "_Z");
    AUTO_FREE char *plain = function_name_in_words(is_given ? spec->function : function);
    const char *suffix = spec->function && spec->first_line ? arena_printf(arena, "_L%d", spec->first_line) : "";
    return legal_name(arena, plain, spec->is_return ? "__return" : suffix, LONGEST_EVENT);
}

static struct probe new_probe(struct probe_target *target, const struct probe_spec *spec, const char *function)
{
    return (struct probe){
        .is_user = target->options->program,
        .is_return = spec->is_return,
        .group = spec->group ? spec->group : group_name(target),
        .event = spec->event ? spec->event : event_name(&target->arena, spec, function),
        .spec = spec,
    };
}

/* A variable that only some of the places have is left out at the others. */
struct shortfall {
    struct error *first;
    size_t count;
};

static struct error *add_arguments(struct argument_list *list, const struct probe_spec *spec,
                                   const struct site_variables *found, struct shortfall *shortfalls)
{
    for (const struct probe_argument *argument = spec->arguments; argument; argument = argument->next, shortfalls++) {
        if (argument->kind == ARGUMENT_RAW) {
            TRY(add_raw(list, argument));
        } else if (argument->kind != ARGUMENT_VARIABLE) {
            add_all(list, found, argument->kind == ARGUMENT_PARAMETERS);
        } else {
            struct error *error = error_wrap(add_variable(list, found, argument), "cannot fetch '%s'", argument->text);
            if (error && !shortfalls->count++)
                shortfalls->first = TAKE(error);
            error_free(error);
        }
    }
    return NULL;
}

static struct error *define_at(struct probe_target *target, const struct probe_spec *spec,
                               const struct probe_site *site, struct shortfall *shortfalls, probes *out)
{
    CLEANUP(site_variables_free) struct site_variables found = {.fetch.probe_address = site->address};
    CLEANUP(argument_list_free) struct argument_list list = {0};
    if (probe_wants_variables(spec))
        TRY(site_variables_find(target, site, &found));
    TRY(add_arguments(&list, spec, &found, shortfalls));
    if (site->is_entry)
        warn_of_loop(&target->image, found.fetch.probe_address, target->options->search.notifier);
    struct probe probe = new_probe(target, spec, site->function);
    probe.arguments = arena_strdup(&target->arena, output_string(&list.text));
    probe.is_optional = !probe.is_user && spec->function && is_glob(spec->function);
    TRY(probe_target_point(target, found.fetch.probe_address, spec->is_return, &probe.point));
    vec_push(out, probe);
    return NULL;
}

static struct error *define_sites(struct probe_target *target, const struct probe_spec *spec, probes *out)
{
    AUTO_VEC sites places = {0};
    TRY(sites_find(target, spec, &places));
    AUTO_VEC VEC(struct shortfall) shortfalls = {0};
    for (const struct probe_argument *argument = spec->arguments; argument; argument = argument->next)
        vec_push(&shortfalls, (struct shortfall){0});
    struct error *error = NULL;
    for (size_t i = 0; !error && i < places.count; i++)
        error = define_at(target, spec, &places.items[i], shortfalls.items, out);
    vec_foreach (shortfall, &shortfalls) {
        if (!error && shortfall->count == places.count)
            error = TAKE(shortfall->first);
        if (!error && shortfall->count)
            notify_warning(target->options->search.notifier, "%s: at %zu of %zu places, %s", spec->point,
                           shortfall->count, places.count, shortfall->first->message);
        error_free(shortfall->first);
    }
    return error;
}

/* Appends a probe whose place is settled, with the raw arguments that were given. */
static struct error *finish(struct probe_target *target, struct probe probe, struct argument_list *list, probes *out)
{
    for (const struct probe_argument *argument = probe.spec->arguments; argument; argument = argument->next)
        TRY(add_raw(list, argument));
    probe.arguments = arena_strdup(&target->arena, output_string(&list->text));
    vec_push(out, probe);
    return NULL;
}

static struct error *define_marker(struct probe_target *target, const struct probe_spec *spec,
                                   const struct sdt_marker *marker, probes *out)
{
    struct arena *arena = &target->arena;
    struct probe probe = new_probe(target, spec, marker->name);
    if (!spec->event)
        probe.event = legal_name(arena, marker->name, "", LONGEST_EVENT);
    if (!spec->group)
        probe.group = legal_name(arena, arena_printf(arena, MARKER_PREFIX "%s", marker->provider), "", LONGEST_GROUP);
    TRY(probe_target_point(target, marker->address, false, &probe.point));
    if (marker->semaphore) {
        uint64_t offset;
        TRY(probe_image_offset(&target->image, marker->semaphore, &offset));
        probe.point = arena_printf(arena, "%s(0x%" PRIx64 ")", probe.point, offset);
    }
    CLEANUP(argument_list_free) struct argument_list list = {0};
    struct fetch_context context = fetch_context_at(target, marker->address);
    const char *operands = marker->arguments;
    for (unsigned number = 1; *operands; number++) {
        const char *fetch = marker_take_argument(&context, &target->image, &operands);
        if (fetch)
            add_argument(&list, arena_printf(arena, "arg%u", number), fetch);
        else
            notify_warning(target->options->search.notifier, "%s: the kernel cannot fetch argument %u of '%s'",
                           spec->point, number, marker->arguments);
    }
    return finish(target, probe, &list, out);
}

static struct error *define_markers(struct probe_target *target, const struct probe_spec *spec, probes *out)
{
    AUTO_VEC sdt_markers markers = {0};
    if (!target->options->program)
        return error_hint(error_new("a marker is in a program or a library"), "Name the file with -x.");
    TRY(probe_image_find_markers(&target->image, spec->marker, &markers));
    vec_foreach (marker, &markers)
        TRY(define_marker(target, spec, marker, out));
    return NULL;
}

/* In a program, the number is an offset in the file. */
static struct error *define_number(struct probe_target *target, const struct probe_spec *spec, uint64_t number,
                                   probes *out)
{
    if (probe_wants_variables(spec) || spec->last_line)
        return error_new("variables and lines need a function, not an address");
    number += spec->offset;
    struct probe probe = new_probe(target, spec, "");
    probe.event = spec->event ? spec->event : arena_printf(&target->arena, "abs_%" PRIx64, number);
    probe.point = arena_printf(&target->arena, "0x%" PRIx64, number);
    if (probe.is_user) {
        uint64_t address;
        if (!probe_image_code_at(&target->image, number, &address))
            return error_new("the file has no code at that offset");
        TRY(check_instruction_boundary(&target->image, address));
        TRY(probe_target_point(target, address, false, &probe.point));
    }
    CLEANUP(argument_list_free) struct argument_list list = {0};
    return finish(target, probe, &list, out);
}

struct error *probe_define(struct probe_target *target, const struct probe_spec *spec, probes *out)
{
    uint64_t number;
    if (spec->function && text_starts_with(spec->function, "0x") && text_to_u64(spec->function, &number))
        return error_wrap(define_number(target, spec, number, out), "%s", spec->point);
    return error_wrap((spec->marker ? define_markers : define_sites)(target, spec, out), "%s", spec->point);
}
