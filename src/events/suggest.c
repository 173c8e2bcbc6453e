#include "events/suggest.h"

#include "base/output.h"
#include "base/text.h"
#include "events/definitions.h"
#include "events/generic.h"
#include "events/tracepoints.h"

struct suggestions suggestions_for(const char *word)
{
    return (struct suggestions){.word = text_lowered(xstrdup(word))};
}

static void forget_names(struct suggestions *suggestions)
{
    while (suggestions->count)
        free(suggestions->names[--suggestions->count]);
}

void suggestions_free(struct suggestions *suggestions)
{
    forget_names(suggestions);
    free(suggestions->word);
}

/* Suggests the name if the word is near that spelling of it. */
static void consider_spelling(struct suggestions *suggestions, const char *spelling, const char *name)
{
    AUTO_FREE char *lowered = text_lowered(xstrdup(spelling));
    struct nearest nearest = {.word = suggestions->word};
    nearest_consider(&nearest, lowered);
    if (!nearest.best || (suggestions->count && nearest.distance > suggestions->distance))
        return;
    if (nearest.distance < suggestions->distance)
        forget_names(suggestions);
    suggestions->distance = nearest.distance;
    for (size_t i = 0; i < suggestions->count; i++)
        if (text_equals(suggestions->names[i], name))
            return;
    if (suggestions->count < MOST_SUGGESTIONS)
        suggestions->names[suggestions->count++] = xstrdup(name);
}

void suggestions_consider(struct suggestions *suggestions, const char *name)
{
    consider_spelling(suggestions, name, name);
}

void suggestions_consider_events_of(struct suggestions *suggestions, struct event_list *list, struct pmu *pmu)
{
    const pmu_aliases *aliases = pmu_all_aliases(pmu);
    vec_foreach (alias, aliases)
        suggestions_consider(suggestions, alias->name);
    struct vendor_events events;
    CLEANUP(error_freep) struct error *unreadable = definitions_of_vendor(list, pmu, &events);
    for (size_t i = 0; !unreadable && i < events.count; i++)
        suggestions_consider(suggestions, events.items[i].name);
}

void suggestions_consider_tracepoints(struct suggestions *suggestions)
{
    CLEANUP(tracepoint_list_free) struct tracepoint_list all = {0};
    error_free(tracepoints_find(&all, "*", "*"));
    const char *colon = strchr(suggestions->word, ':');
    vec_foreach (tracepoint, &all.tracepoints) {
        AUTO_FREE char *name = xasprintf("%s:%s", tracepoint->system, tracepoint->name);
        bool has_wrong_system = colon && text_equals(colon + 1, tracepoint->name);
        consider_spelling(suggestions, has_wrong_system ? suggestions->word : colon ? name : tracepoint->name, name);
    }
}

static void consider_generic(void *suggestions, const char *name)
{
    suggestions_consider(suggestions, name);
}

void suggestions_consider_every_event(struct suggestions *suggestions, struct event_list *list)
{
    generic_event_each_name(consider_generic, suggestions);
    const pmu_list *pmus = pmu_all(&list->pmus);
    vec_foreach (pmu, pmus)
        suggestions_consider_events_of(suggestions, list, *pmu);
    suggestions_consider_tracepoints(suggestions);
}

struct error *suggestions_hint(const struct suggestions *suggestions, struct error *error)
{
    CLEANUP(output_free) struct output names = {0};
    for (size_t i = 0; i < suggestions->count; i++)
        output_printf(&names, "%s'%s'",
                      i == 0                       ? ""
                      : i + 1 < suggestions->count ? ", "
                                                   : " or ",
                      suggestions->names[i]);
    return suggestions->count ? error_hint(error, "Did you mean %s?", output_string(&names)) : error;
}
