/* The events that have the same names on every machine. */
#include <errno.h>
#include <unistd.h>

#include "capture/event_open.h"
#include "events/generic.h"
#include "perfdata/event_name.h"
#include "view/list/kinds.h"

static bool opens(uint32_t type, uint64_t config)
{
    struct perf_event_attr attr = {.type = type, .size = PERF_ATTR_SIZE_VER0, .config = config, .disabled = true};
    const struct event_scope scope = {THIS_TASK, -1};
    int fd = event_open(&attr, scope, NO_GROUP);
    if (fd == -EACCES) {
        attr.exclude_kernel = attr.exclude_hv = true;
        fd = event_open(&attr, scope, NO_GROUP);
    }
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* On a hybrid processor, the upper half of a generic event's config names the PMU. */
static bool opens_on_core(const struct gathering *gathering, const struct pmu *core, uint32_t type, uint64_t config)
{
    bool is_hybrid = pmu_cores(gathering->sources->pmus)->count > 1;
    return gathering_wants_pmu(gathering, core->name) &&
           opens(type, config | (is_hybrid ? (uint64_t)core->type << PERF_PMU_TYPE_SHIFT : 0));
}

static bool opens_on_some_core(const struct gathering *gathering, uint64_t config)
{
    vec_foreach (core, pmu_cores(gathering->sources->pmus))
        if (opens_on_core(gathering, *core, PERF_TYPE_HARDWARE, config))
            return true;
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct list_entry *)a)->name, ((const struct list_entry *)b)->name);
}

/* Of two spellings, the longer comes first. */
static struct list_entry named_entry(const char *name, const char *alias, const char *type)
{
    if (alias && strlen(alias) > strlen(name))
        return (struct list_entry){alias, type, name};
    return (struct list_entry){name, type, alias && strcmp(alias, name) != 0 ? alias : NULL};
}

void gather_hardware_events(const struct gathering *gathering)
{
    size_t first = gathering->list->entries.count;
    for (uint64_t config = 0; hardware_event(config); config++) {
        const char *alias = generic_event_alias(PERF_TYPE_HARDWARE, config);
        struct list_entry entry = named_entry(hardware_event(config)->name, alias, "Hardware event");
        if (gathering_wants(gathering, &entry) && opens_on_some_core(gathering, config))
            vec_push(&gathering->list->entries, entry);
    }
    list_entries_sort_from(gathering->list, first, compare_names);
}

void gather_software_events(const struct gathering *gathering)
{
    size_t first = gathering->list->entries.count;
    for (uint64_t config = 0; software_event(config) && gathering_wants_pmu(gathering, "software"); config++) {
        const char *alias = generic_event_alias(PERF_TYPE_SOFTWARE, config);
        struct list_entry entry = named_entry(software_event(config)->name, alias, "Software event");
        if (gathering_wants(gathering, &entry) && opens(PERF_TYPE_SOFTWARE, config))
            vec_push(&gathering->list->entries, entry);
    }
    list_entries_sort_from(gathering->list, first, compare_names);
    for (enum tool_event tool = TOOL_EVENT_NONE + 1; tool_event_name(tool) && gathering_wants_pmu(gathering, "tool");
         tool++)
        gathering_offer(gathering, (struct list_entry){tool_event_name(tool), "Tool event", .topic = "tool"});
}

static void offer_cache_event(const struct gathering *gathering, const struct pmu *core, uint64_t config)
{
    struct arena *arena = &gathering->list->arena;
    struct perf_event_attr attr = {.type = PERF_TYPE_HW_CACHE, .config = config, .exclude_guest = true};
    const char *name = event_name_from_attr(&attr, arena);
    struct list_entry entry = {name, "Hardware cache event", arena_printf(arena, "%s/%s/", core->name, name),
                               .pmu = core->name, .topic = "cache"};
    if (generic_event_find(name, &attr) && gathering_wants(gathering, &entry) &&
        opens_on_core(gathering, core, PERF_TYPE_HW_CACHE, config))
        vec_push(&gathering->list->entries, entry);
}

void gather_cache_events(const struct gathering *gathering)
{
    vec_foreach (core, pmu_cores(gathering->sources->pmus))
        for (uint64_t unit = 0; cache_event_unit(unit); unit++)
            for (uint64_t operation = 0; cache_event_operation(operation); operation++)
                for (uint64_t result = 0; cache_event_result(result); result++)
                    offer_cache_event(gathering, *core, unit | operation << 8 | result << 16);
}
