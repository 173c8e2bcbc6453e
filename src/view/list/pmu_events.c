/* The events that belong to one of this machine's PMUs. */
#include <inttypes.h>

#include "base/output.h"
#include "base/text.h"
#include "view/list/kinds.h"

#define PMU_EVENT "Kernel PMU event"
#define RAW_EVENT "Raw event descriptor"

enum {
    TERMS_IN_NAME = 3
};

/* Numbered PMUs that are alike, such as uncore_imc_0 and uncore_imc_1, are listed once under their stem.
 * NULL for one that is not to be listed. */
static const char *listed_name(const struct gathering *gathering, const pmu_list *pmus, struct pmu *const *at)
{
    const struct pmu *pmu = *at;
    if (!gathering_wants_pmu(gathering, pmu->name))
        return NULL;
    if (pmu->is_core)
        return arena_strdup(&gathering->list->arena, pmu->name);
    size_t length = pmu_stem_length(pmu);
    bool repeats = at > pmus->items && pmu_stem_length(at[-1]) == length &&
                   strncmp(at[-1]->name, pmu->name, length) == 0 && gathering_wants_pmu(gathering, at[-1]->name);
    return repeats ? NULL : arena_copy(&gathering->list->arena, pmu->name, length);
}

/* With the numbers in hexadecimal, as perf shows them. */
static const char *encoding_of(struct arena *arena, const char *pmu, const char *terms)
{
    CLEANUP(output_free) struct output text = {0};
    AUTO_FREE char *copy = xstrdup(terms);
    for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
        output_text(&text, strsep(&value, "="));
        uint64_t number;
        if (value && text_to_u64(value, &number))
            output_printf(&text, "=%#" PRIx64, number);
        else if (value)
            output_printf(&text, "=%s", value);
        output_text(&text, rest ? "," : "");
    }
    return arena_printf(arena, "%s/%s/", pmu, output_string(&text));
}

static void gather_aliases(const struct gathering *gathering, struct pmu *pmu, const char *pmu_name)
{
    struct arena *arena = &gathering->list->arena;
    vec_foreach (alias, pmu_all_aliases(pmu)) {
        const char *qualified = arena_printf(arena, "%s/%s/", pmu_name, alias->name);
        bool is_scaled = *alias->unit || alias->scale != 1;
        gathering_offer(gathering,
                        (struct list_entry){
                            .name = pmu->is_core ? alias->name : qualified,
                            .type = PMU_EVENT,
                            .alias = pmu->is_core ? qualified : NULL,
                            .pmu = pmu_name,
                            .scale_unit = is_scaled ? arena_printf(arena, "%G%s", alias->scale, alias->unit) : NULL,
                            .encoding = encoding_of(arena, pmu_name, alias->terms),
                        });
    }
}

static struct error *gather_vendor_events(const struct gathering *gathering, const struct pmu *core)
{
    const struct list_sources *sources = gathering->sources;
    struct vendor_events events;
    TRY(vendor_catalog_events(sources->catalog, core->name, pmu_first_cpu(core), &events));
    for (const struct vendor_event *event = events.items; event < events.items + events.count; event++) {
        struct list_entry entry = {event->name, PMU_EVENT, .pmu = core->name, .topic = event->topic,
                                   .is_deprecated = event->is_deprecated};
        if (!gathering_wants(gathering, &entry))
            continue;
        entry.encoding = arena_printf(&gathering->list->arena, "%s/%s/", core->name, event->terms);
        if (sources->describer) {
            entry.summary = vendor_describe(sources->describer, core->name, event);
            entry.description = event->description ? event->description : entry.summary;
        }
        vec_push(&gathering->list->entries, entry);
    }
    return NULL;
}

static int compare_vendor_entries(const void *left, const void *right)
{
    const struct list_entry *a = left;
    const struct list_entry *b = right;
    int order = strcmp(a->topic, b->topic);
    if (!order)
        order = strcmp(a->pmu, b->pmu);
    return order ? order : strcmp(a->name, b->name);
}

struct error *gather_pmu_events(const struct gathering *gathering)
{
    const pmu_list *pmus = pmu_all(gathering->sources->pmus);
    vec_foreach (pmu, pmus) {
        const char *name = listed_name(gathering, pmus, pmu);
        if (name)
            gather_aliases(gathering, *pmu, name);
    }
    struct list_entries *list = gathering->list;
    size_t first = list->entries.count;
    vec_foreach (core, pmu_cores(gathering->sources->pmus))
        if (gathering_wants_pmu(gathering, (*core)->name))
            TRY(gather_vendor_events(gathering, *core));
    list_entries_sort_from(list, first, compare_vendor_entries);
    return NULL;
}

static const char *form_of(struct arena *arena, struct pmu *pmu, const char *pmu_name, size_t most_terms)
{
    CLEANUP(output_free) struct output terms = {0};
    const pmu_formats *formats = pmu_all_formats(pmu);
    for (size_t i = 0; i < min_u64(formats->count, most_terms); i++) {
        uint64_t limit = pmu_format_limit(&formats->items[i]);
        output_printf(&terms, "%s%s", i ? "," : "", formats->items[i].name);
        if (limit > 1)
            output_printf(&terms, limit > UINT8_MAX ? "=0..%#" PRIx64 : "=0..%" PRIu64, limit);
    }
    return arena_printf(arena, "%s/%s%s/modifier", pmu_name, output_string(&terms),
                        formats->count > most_terms ? ",..." : "");
}

void gather_syntax(const struct gathering *gathering)
{
    struct arena *arena = &gathering->list->arena;
    const pmu_list *pmus = pmu_all(gathering->sources->pmus);
    if (!gathering->query->unit)
        gathering_offer(gathering, (struct list_entry){"rNNN", RAW_EVENT});
    vec_foreach (pmu, pmus) {
        const char *name = listed_name(gathering, pmus, pmu);
        if (name)
            gathering_offer(gathering, (struct list_entry){form_of(arena, *pmu, name, TERMS_IN_NAME), RAW_EVENT,
                                                           .encoding = form_of(arena, *pmu, name, SIZE_MAX)});
    }
    if (gathering_wants_pmu(gathering, "breakpoint"))
        gathering_offer(gathering, (struct list_entry){"mem:<addr>[/len][:access]", "Hardware breakpoint"});
}
