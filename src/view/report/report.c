#include "view/report/report.h"

#include "view/report/hierarchy.h"
#include "view/report/rank.h"

/* Where the samples of an event go. */
struct seat {
    bool has_samples;
    uint32_t section, member;
};

/* The last answer for a site, which mostly serves the next path too. */
struct site_memo {
    uint32_t context_plus_one;
    bool is_accepted;
    struct entry *entry;
};

struct builder {
    struct report *report;
    struct seat *seats;      /* by event */
    struct site_memo *memos; /* by site */
    struct intern_table identities;
    VEC(struct entry *) entries; /* by the number of their identity */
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

static struct site_memo *judge_sites(const struct report *report)
{
    const struct site_table *sites = &report->paths->sites;
    struct site_memo *memos = xcalloc(sites->labels.count + 1, sizeof *memos);
    for (uint32_t id = 0; id < sites->labels.count; id++) {
        const struct site *site = site_by_id(sites, id);
        memos[id].is_accepted = filter_accepts_place(report->plan->filter, site->module, site->function);
    }
    return memos;
}

static struct entry *add_entry(struct builder *builder, struct report_section *section, const struct cell *cells)
{
    struct arena *arena = &builder->report->arena;
    struct entry *entry = arena_new(arena, struct entry);
    entry->cells = arena_copy(arena, cells, builder->report->plan->order.count * sizeof *cells);
    entry->charges = arena_alloc(arena, section->members.count * sizeof *entry->charges);
    entry->ordinal = (uint32_t)builder->entries.count;
    vec_push(&builder->entries, entry);
    vec_push(&section->entries, entry);
    return entry;
}

/* As in perf, a caller that no mapping holds is shown at the level of the last frame before it that one does. */
static struct site site_as_shown(const struct path_set *paths, struct chain chain, uint32_t id)
{
    struct site site = *site_by_id(&paths->sites, id);
    if (site.module)
        return site;
    const struct path *path = &paths->paths.items[chain.path];
    uint32_t before = chain.start;
    while (before && !site_by_id(&paths->sites, path->sites[before - 1])->module)
        before--;
    site.cpumode = site_by_id(&paths->sites, before ? path->sites[before - 1] : path->leaf)->cpumode;
    return site;
}

/* NULL for one that lacks the parent which the plan asks for. */
static struct entry *identify_entry(struct builder *builder, struct chain chain, uint32_t site)
{
    const struct path_set *paths = builder->report->paths;
    const struct path *path = &paths->paths.items[chain.path];
    const struct sort_order *order = &builder->report->plan->order;
    const struct context *context = path_context(paths, path);
    uint32_t section = builder->seats[context->event].section;

    struct site shown = site_as_shown(paths, chain, site);
    struct key_source source = {order, NULL, &shown, context->last_comm};
    const struct key_value *captured = context->captured;
    struct cell cells[MAX_SORT_KEYS];
    struct key_value identity[1 + MAX_SORT_KEYS];
    identity[0] = (struct key_value){.number = section};
    for (size_t i = 0; i < order->count; i++) {
        source.key = order->keys[i];
        if (source.key->capture)
            source.captured = *captured++;
        cells[i] = order->keys[i]->identify(&source);
        identity[1 + i] = cells[i].identity;
    }
    if (builder->report->plan->hides_orphans && !cells[plan_find_key(builder->report->plan, "parent")].identity.object)
        return NULL;

    uint32_t id = intern(&builder->identities, identity, (1 + order->count) * sizeof *identity);
    if (id < builder->entries.count)
        return builder->entries.items[id];
    struct entry *entry = add_entry(builder, &builder->report->sections.items[section], cells);
    entry->site = site;
    return entry;
}

/* Charges the path to the entry of one of its sites, unless that entry has it already, as in a recursion.
 * NULL if the filter refuses the site. */
static inline struct entry *charge_site(struct builder *builder, struct chain chain, uint32_t site, uint32_t member)
{
    const struct path *path = &builder->report->paths->paths.items[chain.path];
    struct site_memo *memo = &builder->memos[site];
    if (!memo->is_accepted)
        return NULL;
    if (memo->context_plus_one != path->context + 1) {
        memo->context_plus_one = path->context + 1;
        memo->entry = identify_entry(builder, chain, site);
    }

    struct entry *entry = memo->entry;
    if (!entry || entry->last_path_plus_one == chain.path + 1)
        return entry;
    entry->last_path_plus_one = chain.path + 1;
    entry->charges[member].with_children += path->amount.weight;
    if (member == 0 && chain.start < path->depth && builder->report->plan->graph.shape != GRAPH_NONE) {
        entry->longest_chain = (uint32_t)max_u64(entry->longest_chain, path->depth - chain.start);
        vec_push(&entry->chains, chain);
    }
    return entry;
}

static void sum_captured(const struct report *report, const struct path *path, struct entry *entry)
{
    const struct sort_order *order = &report->plan->order;
    const struct key_value *captured = path_context(report->paths, path)->captured;
    for (size_t i = 0; i < order->count; i++) {
        if (order->keys[i]->traits & KEY_SUMS) {
            entry->cells[i].sum += captured->number * path->amount.samples;
            entry->cells[i].samples += path->amount.samples;
        }
        captured += order->keys[i]->capture != NULL;
    }
}

/* Whether any entry shows the path. */
static bool charge_path(struct builder *builder, uint32_t index, uint32_t member)
{
    const struct path *path = &builder->report->paths->paths.items[index];
    struct entry *own = charge_site(builder, (struct chain){index, 0}, path->leaf, member);
    if (own)
        charge_add_own(&own->charges[member], path->amount,
                       site_by_id(&builder->report->paths->sites, path->leaf)->cpumode);
    if (own && builder->report->plan->order.traits & KEY_SUMS)
        sum_captured(builder->report, path, own);

    bool is_shown = own;
    if (builder->report->plan->sums_children)
        for (uint32_t i = 0; i < path->depth; i++)
            is_shown |= charge_site(builder, (struct chain){index, i}, path->sites[i], member) != NULL;
    return is_shown;
}

static void charge_paths(struct builder *builder)
{
    struct report *report = builder->report;
    if (!report->sections.items)
        return;
    for (uint32_t i = 0; i < report->paths->paths.count; i++) {
        const struct path *path = &report->paths->paths.items[i];
        const struct context *context = path_context(report->paths, path);
        const struct seat *seat = &builder->seats[context->event];
        bool is_shown = !context->is_hidden && charge_path(builder, i, seat->member);
        if (is_shown || !report->plan->is_relative)
            amount_add(&report->sections.items[seat->section].members.items[seat->member].total, path->amount);
    }
}

struct report report_build(const struct path_set *paths, const struct report_plan *plan)
{
    struct report report = {plan, paths};
    struct builder builder = {&report, seat_events(&report), judge_sites(&report)};
    charge_paths(&builder);
    free(builder.seats);
    free(builder.memos);
    intern_free(&builder.identities);
    vec_free(&builder.entries);

    vec_foreach (section, &report.sections) {
        hierarchy_build(&report, section);
        rank_entries(plan, section, 0, section->entries.items, section->entries.count);
    }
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

static void free_entry(struct entry *entry)
{
    vec_foreach (child, &entry->children)
        free_entry(*child);
    vec_free(&entry->children);
    vec_free(&entry->chains);
}

void report_free(struct report *report)
{
    vec_foreach (section, &report->sections) {
        vec_foreach (entry, &section->entries)
            free_entry(*entry);
        vec_free(&section->entries);
        vec_free(&section->members);
    }
    vec_free(&report->sections);
    arena_free(&report->arena);
}
