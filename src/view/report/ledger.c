#include "view/report/ledger.h"

#include "base/hash.h"

enum {
    LARGEST_CHAIN_BLOCK = 254
};

/* The last answer for a site, which mostly serves the next path too. */
struct site_memo {
    uint32_t context_plus_one;
    struct entry *entry; /* NULL if it is not shown */
};

static struct entry *new_entry(struct ledger *ledger, uint32_t section, const struct cell *cells)
{
    size_t member_count = ledger->report->sections.items[section].members.count;
    size_t cells_size = ledger->report->plan->order.count * sizeof *cells;
    struct entry *entry =
        arena_alloc(&ledger->arena, sizeof *entry + member_count * sizeof(struct charge) + cells_size);
    entry->charges = (struct charge *)(entry + 1);
    entry->cells = memcpy(entry->charges + member_count, cells, cells_size);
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

static uint32_t *bucket_of(const struct ledger *ledger, uint32_t hash)
{
    return &ledger->buckets.items[hash & (ledger->buckets.count - 1)];
}

static void attach(struct ledger *ledger, uint32_t ordinal)
{
    uint32_t *bucket = bucket_of(ledger, ledger->links.items[ordinal].hash);
    ledger->links.items[ordinal].next_plus_one = *bucket;
    *bucket = ordinal + 1;
}

static void add_buckets(struct ledger *ledger)
{
    size_t count = 64;
    while (count < max_u64(2 * ledger->links.count, ledger->report->paths->sites.labels.count))
        count *= 2;
    ledger->buckets.count = 0;
    vec_resize(&ledger->buckets, count);
    for (uint32_t ordinal = 0; ordinal < ledger->links.count; ordinal++)
        attach(ledger, ordinal);
}

static bool are_identical(const struct cell *a, const struct cell *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!key_value_equals(a[i].identity, b[i].identity))
            return false;
    return true;
}

static struct entry *find_entry(struct ledger *ledger, uint32_t section, const struct cell *cells, uint32_t site)
{
    if (ledger->links.count == ledger->buckets.count)
        add_buckets(ledger);
    size_t key_count = ledger->report->plan->order.count;
    uint32_t hash = hash_identity(section, cells, key_count);
    for (uint32_t next = *bucket_of(ledger, hash); next; next = ledger->links.items[next - 1].next_plus_one) {
        const struct link *link = &ledger->links.items[next - 1];
        if (link->hash == hash && link->section == section && are_identical(link->entry->cells, cells, key_count))
            return link->entry;
    }
    struct entry *entry = new_entry(ledger, section, cells);
    entry->site = site;
    vec_push(&ledger->links, (struct link){entry, hash, section});
    attach(ledger, (uint32_t)ledger->links.count - 1);
    return entry;
}

static void add_block(struct arena *arena, struct chain_list *list)
{
    uint32_t capacity = (uint32_t)min_u64(max_u64(list->count, 2), LARGEST_CHAIN_BLOCK);
    struct chain_block *block = arena_alloc(arena, sizeof *block + capacity * sizeof *block->items);
    block->capacity = capacity;
    *(list->last ? &list->last->next : &list->first) = block;
    list->last = block;
}

static inline void add_chain(struct arena *arena, struct chain_list *list, struct chain chain)
{
    if (UNLIKELY(!list->last || list->last->count == list->last->capacity))
        add_block(arena, list);
    list->last->items[list->last->count++] = chain;
    list->count++;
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

/* NULL if the filter refuses the site, and for one that lacks the parent which the plan asks for. */
static struct entry *identify_entry(struct ledger *ledger, struct chain chain, uint32_t site)
{
    const struct path_set *paths = ledger->report->paths;
    const struct path *path = &paths->paths.items[chain.path];
    const struct sort_order *order = &ledger->report->plan->order;
    const struct context *context = path_context(paths, path);
    uint32_t section = ledger->seats[context->event].section;

    struct site shown = site_as_shown(paths, chain, site);
    if (ledger->is_filtered && !filter_accepts_place(ledger->report->plan->filter, shown.module, shown.function))
        return NULL;
    struct key_source source = {order, NULL, &shown, context->last_comm};
    const struct key_value *captured = context->captured;
    struct cell cells[MAX_SORT_KEYS];
    for (size_t i = 0; i < order->count; i++) {
        source.key = order->keys[i];
        if (source.key->capture)
            source.captured = *captured++;
        cells[i] = order->keys[i]->identify(&source);
        if (ledger->report->plan->hides_orphans && !cells[i].identity.object && text_equals(source.key->name, "parent"))
            return NULL;
    }
    return find_entry(ledger, section, cells, site);
}

/* Charges the path to the entry of one of its sites, unless that entry has it already, as in a recursion.
 * NULL if the filter refuses the site. */
static inline struct entry *charge_site(struct ledger *ledger, struct chain chain, uint32_t site, uint32_t member)
{
    const struct path *path = &ledger->report->paths->paths.items[chain.path];
    struct site_memo *memo = &ledger->memos[site];
    if (memo->context_plus_one != path->context + 1) {
        memo->context_plus_one = path->context + 1;
        memo->entry = identify_entry(ledger, chain, site);
    }

    struct entry *entry = memo->entry;
    if (!entry || entry->last_path_plus_one == chain.path + 1)
        return entry;
    entry->last_path_plus_one = chain.path + 1;
    entry->charges[member].with_children += path->amount.weight;
    if (member == 0 && chain.start < path->depth && ledger->report->plan->graph.shape != GRAPH_NONE) {
        entry->longest_chain = (uint32_t)max_u64(entry->longest_chain, path->depth - chain.start);
        add_chain(&ledger->arena, &entry->chains, chain);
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
static bool charge_path(struct ledger *ledger, uint32_t index, uint32_t member)
{
    const struct path *path = &ledger->report->paths->paths.items[index];
    struct entry *own = charge_site(ledger, (struct chain){index, 0}, path->leaf, member);
    if (own)
        charge_add_own(&own->charges[member], path->amount,
                       site_by_id(&ledger->report->paths->sites, path->leaf)->cpumode);
    if (own && ledger->report->plan->order.traits & KEY_SUMS)
        sum_captured(ledger->report, path, own);

    bool is_shown = own;
    if (ledger->report->plan->sums_children)
        for (uint32_t i = 0; i < path->depth; i++)
            is_shown |= charge_site(ledger, (struct chain){index, i}, path->sites[i], member) != NULL;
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

void ledger_charge_paths(struct ledger *ledger, uint32_t first, uint32_t end)
{
    const struct path_set *paths = ledger->report->paths;
    ledger->totals = xcalloc(profile_recording(paths->sites.profile)->events.count, sizeof *ledger->totals);
    ledger->memos = xcalloc(paths->sites.labels.count, sizeof *ledger->memos);
    vec_reserve(&ledger->links, paths->sites.labels.count);
    ledger->is_filtered = !filter_is_empty(ledger->report->plan->filter);
    for (uint32_t i = first; i < end; i++) {
        prefetch_ahead(paths, i);
        const struct path *path = &paths->paths.items[i];
        const struct context *context = path_context(paths, path);
        bool is_shown = !context->is_hidden && charge_path(ledger, i, ledger->seats[context->event].member);
        if (is_shown || !ledger->report->plan->is_relative)
            amount_add(&ledger->totals[context->event], path->amount);
    }
    free(TAKE(ledger->memos));
    vec_free(&ledger->buckets);
}

bool links_are_twins(const struct report *report, const struct link *a, const struct link *b)
{
    return a->section == b->section && are_identical(a->entry->cells, b->entry->cells, report->plan->order.count);
}

void links_merge(const struct report *report, const struct link *first, const struct link *later)
{
    struct entry *entry = first->entry;
    const struct entry *twin = later->entry;
    for (size_t i = 0; i < report->sections.items[first->section].members.count; i++)
        charge_add(&entry->charges[i], &twin->charges[i]);
    if (!twin->chains.count)
        return;
    entry->longest_chain = (uint32_t)max_u64(entry->longest_chain, twin->longest_chain);
    *(entry->chains.last ? &entry->chains.last->next : &entry->chains.first) = twin->chains.first;
    entry->chains.last = twin->chains.last;
    entry->chains.count += twin->chains.count;
}

void ledger_free(struct ledger *ledger)
{
    vec_free(&ledger->links);
    free(ledger->totals);
    arena_free(&ledger->arena);
}
