#include "events/event_list.h"

#include "base/text.h"
#include "events/grouping.h"
#include "events/modifiers.h"
#include "events/resolve.h"
#include "events/vendor.h"

static struct error *check_cputype(struct event_list *list)
{
    const char *cputype = list->options.cputype;
    if (!cputype || pmu_find_cputype(&list->pmus, cputype))
        return NULL;
    struct error *error = error_new("--cputype %s: this processor has no such kind of core", cputype);
    const pmu_list *cores = pmu_cores(&list->pmus);
    if (cores->count < 2)
        return error_hint(error, "It is not a hybrid one: leave the option out.");
    return error_hint(error, "Use %s or %s.", cores->items[0]->name, cores->items[1]->name);
}

static struct error *add_item(struct event_list *list, const char *text, const struct written_list *written,
                              const struct written_item *item)
{
    size_t first = list->events.count;
    for (size_t i = 0; i < item->event_count; i++)
        TRY(resolve_event(list, text, &written->events.items[item->first_event + i]));
    if (!item->is_group)
        return NULL;
    for (size_t i = first; i < list->events.count; i++)
        modifiers_apply(&list->events.items[i], item->modifiers, true);
    grouping_form(list, first, item->group_name);
    return NULL;
}

/* The kernel counts Intel's top-down events only in a group with "slots", so a run of them needs no braces.
 * Returns how many items from that one on make such a run, or 0. */
static size_t topdown_run_length(const struct written_list *written, size_t first)
{
    bool has_slots = false;
    size_t end = first;
    for (; end < written->items.count && !written->items.items[end].is_group; end++) {
        const struct written_event *event = &written->events.items[written->items.items[end].first_event];
        const char *name =
            event->terms.count && text_starts_with(event->name, "cpu") ? event->terms.items[0].name : event->name;
        if (!text_equals(name, "slots") && !text_starts_with(name, "topdown-"))
            break;
        has_slots |= text_equals(name, "slots");
    }
    return has_slots ? end - first : 0;
}

static struct error *add_argument(struct event_list *list, const char *text)
{
    CLEANUP(written_list_free) struct written_list written = {0};
    TRY(syntax_parse_list(text, &list->arena, &written));
    TRY(check_cputype(list));
    for (size_t next = 0; next < written.items.count;) {
        struct written_item item = written.items.items[next];
        size_t run = topdown_run_length(&written, next);
        if (run) {
            item.is_group = true;
            item.event_count = run;
        }
        TRY(add_item(list, text, &written, &item));
        next += run ? run : 1;
    }
    return NULL;
}

static bool shares_address(const struct event_list *list, const struct event_spec *breakpoint)
{
    vec_foreach (other, &list->events)
        if (other->breakpoint_text && !other->has_custom_name && other->attr.bp_addr == breakpoint->attr.bp_addr &&
            !text_equals(other->breakpoint_text, breakpoint->breakpoint_text))
            return true;
    return false;
}

/* perf's label ends before the length, which would make different breakpoints on one address look alike. */
static void tell_breakpoints_apart(struct event_list *list)
{
    vec_foreach (event, &list->events) {
        if (!event->breakpoint_text || event->has_custom_name || !shares_address(list, event))
            continue;
        event->name = event->plain_name = event->breakpoint_text;
        if (event->is_copy)
            event->name = arena_printf(&list->arena, "%s/%s/", event->pmu->name, event->plain_name);
    }
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
    size_t count = list->events.count;
    struct error *error = add_argument(list, text);
    if (error) {
        list->events.count = count;
        return error;
    }
    list->argument_count++;
    tell_breakpoints_apart(list);
    return NULL;
}

static const char *name_for_user_space(struct event_list *list, const char *name)
{
    const char *last = strrchr(name, ':');
    bool has_terms = text_starts_with(name, "mem:") ? strchr(name, '/') != strrchr(name, '/') : !!strchr(name, '/');
    bool has_modifiers = has_terms || (last && !last[1 + strspn(last + 1, MODIFIER_LETTERS)]);
    return arena_printf(&list->arena, "%s%su", name, has_modifiers ? "" : ":");
}

void event_list_restrict_to_user(struct event_list *list, size_t index)
{
    struct event_spec *event = &list->events.items[index];
    event->attr.exclude_kernel = event->attr.exclude_hv = 1;
    event->name = name_for_user_space(list, event->name);
    event->plain_name = name_for_user_space(list, event->plain_name);
}

void event_list_free(struct event_list *list)
{
    vec_free(&list->events);
    vendor_catalog_freep(&list->vendor_catalog);
    pmu_set_free(&list->pmus);
    arena_free(&list->arena);
}
