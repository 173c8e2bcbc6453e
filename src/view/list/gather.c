#include "view/list/gather.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"
#include "events/tracepoints.h"
#include "view/list/kinds.h"

enum kind {
    KIND_HARDWARE = 1,
    KIND_SOFTWARE = 2,
    KIND_CACHE = 4,
    KIND_PMU = 8,
    KIND_SYNTAX = 16,
    KIND_TRACEPOINT = 32,
    EVERY_KIND = 63,
    KIND_MARKER = 64 /* only on request, since it opens every cached file */
};

static const struct {
    const char *word;
    enum kind kind;
} kind_words[] = {
    {"hw", KIND_HARDWARE},       {"hardware", KIND_HARDWARE},     {"sw", KIND_SOFTWARE},
    {"software", KIND_SOFTWARE}, {"cache", KIND_CACHE},           {"hwcache", KIND_CACHE},
    {"pmu", KIND_PMU},           {"tracepoint", KIND_TRACEPOINT}, {"sdt", KIND_MARKER},
};

bool gathering_wants_pmu(const struct gathering *gathering, const char *pmu)
{
    const struct list_query *query = gathering->query;
    if (query->unit && !pmu_matches(&(struct pmu){.name = pmu}, query->unit))
        return false;
    const struct pmu *found = query->cputype ? pmu_find(gathering->sources->pmus, pmu) : NULL;
    return !found || !found->is_core || found == query->cputype;
}

static bool matches(const char *glob, const char *text)
{
    return text && fnmatch(glob, text, FNM_CASEFOLD) == 0;
}

bool gathering_wants(const struct gathering *gathering, const struct list_entry *entry)
{
    const char *glob = gathering->glob;
    if (entry->is_deprecated && !gathering->query->wants_deprecated)
        return false;
    return !glob || matches(glob, entry->name) || matches(glob, entry->alias) || matches(glob, entry->topic);
}

void gathering_offer(const struct gathering *gathering, struct list_entry entry)
{
    if (gathering_wants(gathering, &entry))
        vec_push(&gathering->list->entries, entry);
}

static struct error *gather_tracepoints(const struct gathering *gathering)
{
    if (!gathering_wants_pmu(gathering, "tracepoint"))
        return NULL;
    struct arena *arena = &gathering->list->arena;
    CLEANUP(tracepoint_list_free) struct tracepoint_list found = {0};
    TRY(tracepoints_find(&found, "*", "*"));
    vec_foreach (tracepoint, &found.tracepoints) {
        struct list_entry entry = {arena_printf(arena, "%s:%s", tracepoint->system, tracepoint->name),
                                   "Tracepoint event"};
        if (!gathering_wants(gathering, &entry))
            continue;
        if (gathering->query->wants_encodings) {
            uint64_t id;
            CLEANUP(error_freep) struct error *unreadable = tracepoint_read_id(&found, tracepoint, &id);
            entry.encoding = unreadable ? NULL : arena_printf(arena, "tracepoint/config=%#" PRIx64 "/", id);
        }
        vec_push(&gathering->list->entries, entry);
    }
    return NULL;
}

static enum kind choose_kinds(struct gathering *gathering)
{
    const char *word = gathering->query->word;
    if (!word)
        return EVERY_KIND;
    for (size_t i = 0; i < ARRAY_SIZE(kind_words); i++)
        if (text_equals(word, kind_words[i].word))
            return kind_words[i].kind;
    bool means_tracepoints = strchr(word, ':');
    gathering->glob = means_tracepoints ? word : arena_printf(&gathering->list->arena, "*%s*", word);
    return means_tracepoints ? KIND_TRACEPOINT : EVERY_KIND & ~KIND_SYNTAX;
}

struct error *list_gather(const struct list_sources *sources, const struct list_query *query, struct list_entries *list)
{
    struct gathering gathering = {sources, query, .list = list};
    enum kind kinds = choose_kinds(&gathering);
    if (kinds & KIND_HARDWARE)
        gather_hardware_events(&gathering);
    if (kinds & KIND_SOFTWARE)
        gather_software_events(&gathering);
    if (kinds & KIND_CACHE)
        gather_cache_events(&gathering);
    if (kinds & KIND_PMU)
        TRY(gather_pmu_events(&gathering));
    if (kinds & KIND_SYNTAX)
        gather_syntax(&gathering);
    if (kinds & KIND_MARKER)
        gather_markers(&gathering);
    if (kinds == KIND_TRACEPOINT)
        return gather_tracepoints(&gathering);
    CLEANUP(error_freep) struct error *error = kinds & KIND_TRACEPOINT ? gather_tracepoints(&gathering) : NULL;
    if (error && !query->word)
        notify_warning(sources->notifier, "tracepoints are left out: %s", error->message);
    return NULL;
}
