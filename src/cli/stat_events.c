#include "cli/stat_events.h"

static struct error *add_if_processor_has(struct event_list *list, const char *name)
{
    struct pmu *processor = pmu_find(&list->pmus, "cpu");
    return processor && pmu_find_alias(processor, name) ? event_list_parse(list, name) : NULL;
}

static struct error *add_default_events(struct event_list *list)
{
    TRY(event_list_parse(list, "task-clock,context-switches,cpu-migrations,page-faults,cycles"));
    TRY(add_if_processor_has(list, "stalled-cycles-frontend"));
    TRY(add_if_processor_has(list, "stalled-cycles-backend"));
    return event_list_parse(list, "instructions,branches,branch-misses");
}

static struct error *add_detailed_events(struct event_list *list, int detail)
{
    static const char *const levels[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
        "L1-dcache-prefetches,L1-dcache-prefetch-misses",
    };
    for (size_t level = 0; level < min_u64((uint64_t)detail, ARRAY_SIZE(levels)); level++)
        TRY(event_list_parse(list, levels[level]));
    return NULL;
}

/* It goes to the tracepoints that end the last -e. */
static struct error *add_filter(struct event_list *list, const char *filter)
{
    size_t filtered = 0;
    for (size_t index = list->events.count; index-- > 0; filtered++) {
        struct event_spec *spec = &list->events.items[index];
        if (spec->argument + 1 != list->argument_count || spec->attr.type != PERF_TYPE_TRACEPOINT)
            break;
        spec->filter = spec->filter ? arena_printf(&list->arena, "(%s) && (%s)", spec->filter, filter) : filter;
    }
    return filtered ? NULL : error_new("--filter must follow an -e that names a tracepoint");
}

static struct error *apply_word(const struct event_word *word, struct event_list *list, cgroup_list *cgroups)
{
    if (word->kind == WORD_EVENTS)
        return event_list_parse(list, word->text);
    if (word->kind == WORD_CGROUPS)
        return cgroups_assign(cgroups, word->text, list->events.count);
    return add_filter(list, word->text);
}

struct error *stat_choose_events(const struct stat_settings *settings, struct event_list *list, cgroup_list *cgroups)
{
    list->options = settings->parsing;
    vec_foreach (word, &settings->event_words)
        TRY(apply_word(word, list, cgroups));
    if (settings->no_events)
        return NULL;
    if (!list->events.count)
        TRY(add_default_events(list));
    return add_detailed_events(list, settings->detail);
}

bool stat_needs_whole_machine(const struct event_list *list)
{
    bool has_uncore = false;
    vec_foreach (spec, &list->events) {
        bool is_uncore = spec->pmu && spec->pmu->is_uncore;
        if (!is_uncore && !spec->tool)
            return false;
        has_uncore |= is_uncore;
    }
    return has_uncore;
}
