#include "view/stat/series.h"

#include "base/text.h"

bool stat_series_share_cgroup(const struct stat_series *a, const struct stat_series *b)
{
    return text_equals(a->cgroup ? a->cgroup : "", b->cgroup ? b->cgroup : "");
}

static bool keeps_pmus_apart(const struct stat_style *style)
{
    return style->no_merge || style->grouping == STAT_PER_CPU;
}

/* An event that stands for several has been given its PMU's name already. */
static const char *name_with_pmu(struct arena *arena, const struct event_spec *spec)
{
    const char *terms = strchr(spec->name, '/');
    if (!spec->pmu) {
        bool is_plain_software = spec->attr.type == PERF_TYPE_SOFTWARE && !spec->tool && !terms;
        return is_plain_software ? arena_printf(arena, "%s [software]", spec->name) : spec->name;
    }
    if (spec->has_custom_name || text_ends_with(spec->name, "]"))
        return spec->name;
    if (terms)
        return spec->pmu->is_uncore ? arena_printf(arena, "%s%s", spec->pmu->name, terms) : spec->name;
    return arena_printf(arena, "%s [%s]", spec->name, spec->pmu->name);
}

static struct stat_series *find_alike(const struct series_list *list, const struct stat_series *wanted)
{
    vec_foreach (series, &list->all)
        if (series->spec->first_alike == wanted->spec->first_alike && series->spec != wanted->spec &&
            stat_series_share_cgroup(series, wanted))
            return series;
    return NULL;
}

static size_t add_event(struct series_list *list, const struct stat_style *style, const struct stat_event *event)
{
    const struct event_spec *spec = event->spec;
    const char *name = keeps_pmus_apart(style) ? name_with_pmu(&list->arena, spec) : spec->name;
    struct stat_series own = {.spec = spec, .name = name, .cgroup = event->cgroup};
    bool merges = spec->is_hybrid ? style->hybrid_merge : !keeps_pmus_apart(style);
    struct stat_series *alike = merges ? find_alike(list, &own) : NULL;
    if (!alike) {
        vec_push(&list->all, own);
        return list->all.count - 1;
    }
    alike->name = spec->plain_name;
    alike->is_merged = true;
    return (size_t)(alike - list->all.items);
}

struct series_list stat_series_list_make(const struct stat_setup *setup)
{
    struct series_list list = {.of_event = xcalloc(setup->event_count, sizeof(size_t))};
    for (size_t i = 0; i < setup->event_count; i++)
        list.of_event[i] = add_event(&list, &setup->style, &setup->events[i]);
    return list;
}

void stat_series_list_free(struct series_list *list)
{
    vec_free(&list->all);
    free(list->of_event);
    arena_free(&list->arena);
}
