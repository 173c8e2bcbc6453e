#include "view/stat/series.h"

#include "base/text.h"

bool stat_series_share_cgroup(const struct series *a, const struct series *b)
{
    return text_equals(a->cgroup ? a->cgroup : "", b->cgroup ? b->cgroup : "");
}

static bool keeps_pmus_apart(const struct stat_style *style)
{
    return style->no_merge || style->grouping == STAT_PER_CPU;
}

static const char *pmu_name(const struct event_spec *spec)
{
    if (spec->pmu)
        return spec->pmu->name;
    return spec->attr.type == PERF_TYPE_SOFTWARE && !spec->tool ? "software" : NULL;
}

static const char *shown_name(struct arena *arena, const struct stat_style *style, const struct event_spec *spec)
{
    const char *pmu = pmu_name(spec);
    if (!keeps_pmus_apart(style) || !pmu)
        return spec->name;
    const char *tag = arena_printf(arena, " [%s]", pmu);
    bool names_its_pmu = text_ends_with(spec->name, tag) || (!spec->has_custom_name && strchr(spec->name, '/'));
    return names_its_pmu ? spec->name : arena_printf(arena, "%s%s", spec->name, tag);
}

static struct series *find_alike(const struct series_list *list, const struct series *wanted)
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
    struct series own = {.spec = spec, .name = shown_name(&list->arena, style, spec), .cgroup = event->cgroup};
    bool merges = spec->is_hybrid ? style->hybrid_merge : !keeps_pmus_apart(style);
    struct series *alike = merges ? find_alike(list, &own) : NULL;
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
