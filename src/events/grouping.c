#include "events/grouping.h"

#include "base/map.h"
#include "base/text.h"

#define TOPDOWN_SLOTS 0x400

typedef VEC(struct event_spec) event_specs;

/* An event that needs no counter can join a group on any PMU. */
static bool is_companion(const struct event_spec *event)
{
    uint32_t type = event->attr.type;
    if (event->pmu)
        return text_equals(event->pmu->name, "msr") || text_ends_with(event->pmu->name, "probe");
    return !event->tool && (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT);
}

/* NULL stands for the only core PMU, which generic events do not name. */
static struct pmu *home_of(const struct event_spec *event)
{
    return event->pmu && (event->is_hybrid || !event->pmu->is_core) ? event->pmu : NULL;
}

static pmu_list find_homes(const event_specs *members)
{
    pmu_list homes = {0};
    vec_foreach (member, members) {
        bool needs_home = !member->tool && !is_companion(member);
        vec_foreach (home, &homes)
            needs_home &= *home != home_of(member);
        if (needs_home)
            vec_push(&homes, home_of(member));
    }
    if (!homes.count)
        vec_push(&homes, NULL);
    return homes;
}

static bool is_kind_of_core(const struct pmu *home)
{
    return home && home->is_core;
}

/* A group counts only while its task is on its kind of core, so each kind's group gets the companions. */
static void add_companion(struct event_list *list, struct event_spec event, const pmu_list *homes, size_t index)
{
    size_t kinds = 0;
    vec_foreach (home, homes)
        kinds += is_kind_of_core(*home);
    struct pmu *home = homes->items[index];
    if (kinds ? !is_kind_of_core(home) : index > 0)
        return;
    if (kinds) {
        event.pmu = home;
        event.is_hybrid = true;
    }
    event.is_copy = kinds > 1;
    if (event.is_copy)
        event.name = arena_printf(&list->arena, "%s/%s/", home->name, event.name);
    vec_push(&list->events, event);
}

static bool is_topdown_slots(const struct event_spec *event)
{
    return event->pmu && event->attr.type == PERF_TYPE_RAW && event->attr.config == TOPDOWN_SLOTS &&
           pmu_find_alias(event->pmu, "slots");
}

/* Intel's top-down events are shares of "slots", which the kernel wants as their leader. */
static void move_slots_first(struct event_list *list, size_t leader)
{
    struct event_spec *events = list->events.items;
    for (size_t i = leader + 1; i < list->events.count; i++)
        if (is_topdown_slots(&events[i])) {
            struct event_spec slots = events[i];
            memmove(events + leader + 1, events + leader, (i - leader) * sizeof *events);
            events[leader] = slots;
            return;
        }
}

static void close_group(struct event_list *list, size_t leader, const char *name)
{
    struct event_spec *events = list->events.items;
    if (leader == list->events.count)
        return;
    move_slots_first(list, leader);
    for (size_t i = leader + 1; i < list->events.count; i++) {
        /* The kernel allows these two on a leader only. */
        events[leader].attr.pinned |= events[i].attr.pinned;
        events[leader].attr.exclusive |= events[i].attr.exclusive;
        events[i].attr.pinned = events[i].attr.exclusive = 0;
        events[i].leader = leader;
        events[i].group_size = 0;
    }
    events[leader].leader = leader;
    events[leader].group_size = list->events.count - leader;
    events[leader].group_name = name;
}

/* Makes first_alike an index again now that the events have moved. Returns how many sets of alike ones there are. */
static size_t renumber_alike(struct event_list *list, size_t first)
{
    CLEANUP(map_free) struct map places = {0};
    for (size_t i = first; i < list->events.count; i++) {
        size_t *alike = &list->events.items[i].first_alike;
        if (!map_get(&places, *alike).number)
            map_set_number(&places, *alike, i + 1);
        *alike = map_get(&places, *alike).number - 1;
    }
    return places.count;
}

void grouping_form(struct event_list *list, size_t first, const char *name)
{
    AUTO_VEC event_specs members = {0};
    for (size_t i = first; i < list->events.count; i++)
        vec_push(&members, list->events.items[i]);
    list->events.count = first;

    AUTO_VEC pmu_list homes = find_homes(&members);
    size_t largest = 0;
    for (size_t index = 0; index < homes.count; index++) {
        size_t leader = list->events.count;
        vec_foreach (member, &members)
            if (is_companion(member))
                add_companion(list, *member, &homes, index);
            else if (!member->tool && home_of(member) == homes.items[index])
                vec_push(&list->events, *member);
        close_group(list, leader, name);
        largest = max_u64(largest, list->events.count - leader);
    }
    size_t grouped_end = list->events.count;
    vec_foreach (member, &members)
        if (member->tool) {
            member->leader = list->events.count;
            vec_push(&list->events, *member);
        }
    size_t tool_count = list->events.count - grouped_end;
    if (largest < renumber_alike(list, first) - tool_count)
        notify_warning(list->options.notifier, "the group of %s was split, since a group cannot span PMUs",
                       list->events.items[first].plain_name);
}
