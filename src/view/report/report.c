#include "view/report/report.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "base/twins.h"
#include "view/report/hierarchy.h"
#include "view/report/ledger.h"
#include "view/report/rank.h"

enum {
    FEWEST_PATHS_IN_LEDGER = 2048,
    LOOK_AHEAD = 8
};

/* Each worker charges a stretch of the paths to a ledger of its own, and the ledgers are then joined in their order. */
struct summing {
    struct report *report;
    struct ledger *ledgers;
    size_t ledger_count;
};

struct measuring {
    const struct sort_order *order;
    struct report_section *section;
    pthread_mutex_t lock;
};

static uint32_t find_section(struct report *report, const struct event *event)
{
    enum grouping grouping = report->plan->grouping;
    const struct event *leader = grouping == GROUP_AS_RECORDED && event->leader->group_size > 1 ? event->leader : NULL;
    for (uint32_t i = 0; (leader || grouping == GROUP_EVERYTHING) && i < report->sections.count; i++)
        if (report->sections.items[i].leader == leader)
            return i;
    vec_push(&report->sections, (struct report_section){leader, .arrangement = report->plan->arrangement});
    return (uint32_t)report->sections.count - 1;
}

static struct seat *seat_events(struct report *report)
{
    const struct recording *recording = profile_recording(report->paths->sites.profile);
    struct seat *seats = xcalloc(recording->events.count + 1, sizeof *seats);
    vec_foreach (path, &report->paths->paths)
        seats[path_context(report->paths, path)->event].has_samples = true;

    vec_foreach (event, &recording->events) {
        struct seat *seat = &seats[(*event)->index];
        if (!seat->has_samples && !report->plan->keeps_empty_events)
            continue;
        seat->section = find_section(report, *event);
        struct report_section *section = &report->sections.items[seat->section];
        seat->member = (uint32_t)section->members.count;
        vec_push(&section->members, (struct member){*event});
    }
    return seats;
}

static void widen(const struct sort_order *order, const struct entry *entry, size_t *widths)
{
    vec_foreach (child, &entry->children)
        widen(order, *child, widths);
    for (size_t i = 0; !entry->children.count && i < order->count; i++)
        if (order->keys[i]->format->width)
            widths[i] = max_u64(widths[i], order->keys[i]->format->width(&entry->cells[i]));
}

static void measure_range(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    struct measuring *measuring = context;
    size_t widths[MAX_SORT_KEYS] = {0};
    for (size_t i = first; i < end; i++) {
        entry_prefetch(measuring->section->entries.items[min_u64(i + LOOK_AHEAD, end - 1)]);
        widen(measuring->order, measuring->section->entries.items[i], widths);
    }
    SCOPED_LOCK(&measuring->lock);
    for (size_t i = 0; i < measuring->order->count; i++)
        measuring->section->widths[i] = max_u64(measuring->section->widths[i], widths[i]);
}

static void measure_section(const struct report *report, struct report_section *section)
{
    memset(section->widths, 0, sizeof section->widths);
    parallel_ranges(report_workers(report), section->entries.count, measure_range,
                    &(struct measuring){&report->plan->order, section, PTHREAD_MUTEX_INITIALIZER});
}

void section_keep_first(const struct report *report, struct report_section *section, size_t count)
{
    section->entries.count = min_u64(section->entries.count, count);
    measure_section(report, section);
}

static size_t count_ledgers(const struct report *report)
{
    const struct sort_order *order = &report->plan->order;
    for (size_t i = 0; i < order->count; i++)
        if (!(order->keys[i]->traits & KEY_IS_PURE))
            return 1;
    return parallel_parts(report_workers(report), report->paths->paths.count, FEWEST_PATHS_IN_LEDGER);
}

static void fill_ledger(void *context, UNUSED unsigned worker, size_t part)
{
    const struct summing *summing = context;
    size_t count = summing->report->paths->paths.count;
    ledger_charge_paths(&summing->ledgers[part], (uint32_t)parallel_part_start(count, summing->ledger_count, part),
                        (uint32_t)parallel_part_start(count, summing->ledger_count, part + 1));
}

static uint64_t hash_link(void *context, size_t index)
{
    const struct ledger *ledger = context;
    return hash_u64(ledger->links.items[index].hash);
}

static bool are_twins(void *context, size_t first, size_t later)
{
    const struct ledger *ledger = context;
    return links_are_twins(ledger->report, &ledger->links.items[first], &ledger->links.items[later]);
}

static void merge_twins(void *context, size_t first, size_t later)
{
    const struct ledger *ledger = context;
    links_merge(ledger->report, &ledger->links.items[first], &ledger->links.items[later]);
    ledger->links.items[later].entry = NULL;
}

/* The first ledger gets all links. Those of twins are left without an entry. */
static void join_ledgers(const struct summing *summing)
{
    struct ledger *joined = summing->ledgers;
    for (size_t i = 1; i < summing->ledger_count; i++)
        vec_foreach (link, &summing->ledgers[i].links)
            vec_push(&joined->links, *link);
    free(twins_find(report_workers(summing->report),
                    &(struct twin_search){joined->links.count, hash_link, are_twins, merge_twins, joined}));
}

static void number_entries(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    const struct link *links = context;
    for (size_t i = first; i < end; i++)
        if (links[i].entry)
            links[i].entry->ordinal = (uint32_t)i;
}

static void close_ledger(struct report *report, struct ledger *ledger)
{
    vec_foreach (section, &report->sections)
        vec_foreach (member, &section->members)
            amount_add(&member->total, ledger->totals[member->event->index]);
    arena_absorb(&report->arena, &ledger->arena);
    ledger_free(ledger);
}

static void charge_paths(struct report *report, const struct seat *seats)
{
    size_t count = count_ledgers(report);
    AUTO_FREE struct ledger *ledgers = xcalloc(count, sizeof *ledgers);
    for (size_t i = 0; i < count; i++)
        ledgers[i] = (struct ledger){report, seats};
    struct summing summing = {report, ledgers, count};
    parallel_for(report_workers(report), count, fill_ledger, &summing);
    if (count > 1)
        join_ledgers(&summing);
    parallel_ranges(report_workers(report), ledgers->links.count, number_entries, ledgers->links.items);
    vec_foreach (link, &ledgers->links)
        if (link->entry)
            vec_push(&report->sections.items[link->section].entries, link->entry);
    for (size_t i = 0; i < count; i++)
        close_ledger(report, &ledgers[i]);
}

struct report report_sum(const struct path_set *paths, const struct report_plan *plan)
{
    struct report report = {plan, paths};
    AUTO_FREE struct seat *seats = seat_events(&report);
    if (report.sections.items)
        charge_paths(&report, seats);
    vec_foreach (section, &report.sections) {
        measure_section(&report, section);
        hierarchy_build(&report, section);
    }
    return report;
}

struct report report_build(const struct path_set *paths, const struct report_plan *plan)
{
    struct report report = report_sum(paths, plan);
    vec_foreach (section, &report.sections)
        rank_entries(&report, section, 0, section->entries.items, section->entries.count);
    return report;
}

bool report_is_empty(const struct report *report)
{
    vec_foreach (section, &report->sections)
        if (section->entries.count)
            return false;
    return true;
}

bool section_has_field(const struct report *report, const struct report_section *section, struct field field)
{
    vec_foreach (member, &section->members)
        if (field.figure || sort_key_applies(report->plan->order.keys[field.key], member->event))
            return true;
    return false;
}

void report_free(struct report *report)
{
    vec_foreach (owner, &report->owners)
        vec_free(&(*owner)->children);
    vec_free(&report->owners);
    vec_foreach (section, &report->sections) {
        vec_free(&section->entries);
        vec_free(&section->members);
    }
    vec_free(&report->sections);
    arena_free(&report->arena);
}
