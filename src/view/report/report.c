#include "view/report/report.h"

#include "base/hash.h"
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

/* An entry in the table that finds it by its identity. */
struct link {
    struct entry *entry;
    uint32_t hash, section;
    uint32_t next_plus_one;
};

struct builder {
    struct report *report;
    struct seat *seats;      /* by event */
    struct site_memo *memos; /* by site */
    VEC(struct link) links;  /* by ordinal */
    VEC(uint32_t) buckets;   /* the first link of each, plus one; their number is a power of two */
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
    bool accepts_all = filter_is_empty(report->plan->filter);
    for (uint32_t id = 0; id < sites->labels.count; id++) {
        const struct site *site = site_by_id(sites, id);
        memos[id].is_accepted = accepts_all || filter_accepts_place(report->plan->filter, site->module, site->function);
    }
    return memos;
}

static void widen(const struct sort_order *order, struct report_section *section, const struct entry *entry)
{
    vec_foreach (child, &entry->children)
        widen(order, section, *child);
    for (size_t i = 0; !entry->children.count && i < order->count; i++)
        if (order->keys[i]->format->width)
            section->widths[i] = max_u64(section->widths[i], order->keys[i]->format->width(&entry->cells[i]));
}

void section_keep_first(const struct report *report, struct report_section *section, size_t count)
{
    section->entries.count = min_u64(section->entries.count, count);
    memset(section->widths, 0, sizeof section->widths);
    vec_foreach (entry, &section->entries)
        widen(&report->plan->order, section, *entry);
}

static struct entry *add_entry(struct report *report, struct report_section *section, const struct cell *cells)
{
    size_t charges_size = section->members.count * sizeof(struct charge);
    size_t cells_size = report->plan->order.count * sizeof *cells;
    struct entry *entry = arena_alloc(&report->arena, sizeof *entry + charges_size + cells_size);
    entry->charges = (struct charge *)(entry + 1);
    entry->cells = memcpy(entry->charges + section->members.count, cells, cells_size);
    vec_push(&section->entries, entry);
    widen(&report->plan->order, section, entry);
    return entry;
}

/* Objects of the last key that were made one after another, as functions are, get buckets side by side. A hash that
 * scattered them would miss the cache for every entry, which took a quarter of the time of a large report. */
static uint32_t hash_identity(uint32_t section, const struct cell *cells, size_t count)
{
    enum {
        OBJECT_SPACING = 16
    };
    uint64_t hash = section;
    for (size_t i = 0; i < count; i++) {
        uintptr_t object = (uintptr_t)cells[i].identity.object;
        bool is_scattered = i + 1 < count;
        hash = hash_pair(hash + (is_scattered ? object : 0), cells[i].identity.number);
        hash += is_scattered ? 0 : object / OBJECT_SPACING;
    }
    return (uint32_t)hash;
}

static uint32_t *bucket_of(const struct builder *builder, uint32_t hash)
{
    return &builder->buckets.items[hash & (builder->buckets.count - 1)];
}

static void attach(struct builder *builder, uint32_t ordinal)
{
    uint32_t *bucket = bucket_of(builder, builder->links.items[ordinal].hash);
    builder->links.items[ordinal].next_plus_one = *bucket;
    *bucket = ordinal + 1;
}

static void add_buckets(struct builder *builder)
{
    size_t count = 64;
    while (count < 2 * max_u64(builder->links.count, builder->report->paths->sites.labels.count))
        count *= 2;
    builder->buckets.count = 0;
    vec_resize(&builder->buckets, count);
    for (uint32_t ordinal = 0; ordinal < builder->links.count; ordinal++)
        attach(builder, ordinal);
}

static bool are_identical(const struct cell *a, const struct cell *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!key_value_equals(a[i].identity, b[i].identity))
            return false;
    return true;
}

static struct entry *find_entry(struct builder *builder, uint32_t section, const struct cell *cells, uint32_t site)
{
    if (builder->links.count == builder->buckets.count)
        add_buckets(builder);
    size_t key_count = builder->report->plan->order.count;
    uint32_t hash = hash_identity(section, cells, key_count);
    for (uint32_t next = *bucket_of(builder, hash); next; next = builder->links.items[next - 1].next_plus_one) {
        const struct link *link = &builder->links.items[next - 1];
        if (link->hash == hash && link->section == section && are_identical(link->entry->cells, cells, key_count))
            return link->entry;
    }
    struct entry *entry = add_entry(builder->report, &builder->report->sections.items[section], cells);
    entry->site = site;
    entry->ordinal = (uint32_t)builder->links.count;
    vec_push(&builder->links, (struct link){entry, hash, section});
    attach(builder, entry->ordinal);
    return entry;
}

static inline void add_chain(struct report *report, struct entry *entry, struct chain chain)
{
    if (!entry->chains.count) {
        entry->sole_chain = chain;
        entry->chains.items = &entry->sole_chain;
        entry->chains.count = 1;
        return;
    }
    if (!entry->chains.capacity) {
        entry->chains.items = NULL;
        entry->chains.count = 0;
        vec_push(&entry->chains, entry->sole_chain);
        vec_push(&report->owners, entry);
    }
    vec_push(&entry->chains, chain);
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
    for (size_t i = 0; i < order->count; i++) {
        source.key = order->keys[i];
        if (source.key->capture)
            source.captured = *captured++;
        cells[i] = order->keys[i]->identify(&source);
        if (builder->report->plan->hides_orphans && !cells[i].identity.object &&
            text_equals(source.key->name, "parent"))
            return NULL;
    }
    return find_entry(builder, section, cells, site);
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
        add_chain(builder->report, entry, chain);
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

/* A new entry reads its site, its function and the name, each of which tells where the next one is. */
static inline void prefetch_ahead(const struct path_set *paths, size_t index)
{
    const size_t step = 4;
    if (index + 3 * step >= paths->paths.count)
        return;
    const struct path *path = &paths->paths.items[index];
    __builtin_prefetch(path[3 * step].sites);
    __builtin_prefetch(site_by_id(&paths->sites, path[3 * step].leaf));
    __builtin_prefetch(site_by_id(&paths->sites, path[2 * step].leaf)->function);
    const struct function *function = site_by_id(&paths->sites, path[step].leaf)->function;
    if (function)
        __builtin_prefetch(function->name);
}

static void charge_paths(struct builder *builder)
{
    struct report *report = builder->report;
    if (!report->sections.items)
        return;
    for (uint32_t i = 0; i < report->paths->paths.count; i++) {
        prefetch_ahead(report->paths, i);
        const struct path *path = &report->paths->paths.items[i];
        const struct context *context = path_context(report->paths, path);
        const struct seat *seat = &builder->seats[context->event];
        bool is_shown = !context->is_hidden && charge_path(builder, i, seat->member);
        if (is_shown || !report->plan->is_relative)
            amount_add(&report->sections.items[seat->section].members.items[seat->member].total, path->amount);
    }
}

struct report report_sum(const struct path_set *paths, const struct report_plan *plan)
{
    struct report report = {plan, paths};
    struct builder builder = {&report, seat_events(&report), judge_sites(&report)};
    vec_reserve(&builder.links, paths->sites.labels.count);
    charge_paths(&builder);
    free(builder.seats);
    free(builder.memos);
    vec_free(&builder.links);
    vec_free(&builder.buckets);

    vec_foreach (section, &report.sections)
        hierarchy_build(&report, section);
    return report;
}

struct report report_build(const struct path_set *paths, const struct report_plan *plan)
{
    struct report report = report_sum(paths, plan);
    vec_foreach (section, &report.sections)
        rank_entries(plan, section, 0, section->entries.items, section->entries.count);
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
    vec_foreach (owner, &report->owners) {
        vec_free(&(*owner)->children);
        vec_free(&(*owner)->chains);
    }
    vec_free(&report->owners);
    vec_foreach (section, &report->sections) {
        vec_free(&section->entries);
        vec_free(&section->members);
    }
    vec_free(&report->sections);
    arena_free(&report->arena);
}
