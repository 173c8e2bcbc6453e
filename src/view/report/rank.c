#include "view/report/rank.h"

#include "base/parallel.h"
#include "base/parallel_sort.h"

struct ranking ranking_of(const struct report_plan *plan, const struct report_section *section, uint32_t level)
{
    size_t members = section->members.count;
    return (struct ranking){plan, &section->arrangement.ranking, members,
                            plan->ranking_member < members ? plan->ranking_member : 0, level};
}

uint64_t rank_roughly(const struct ranking *ranking, const struct entry *entry)
{
    const struct figure *figure = ranking->fields->count ? ranking->fields->items[0].figure : NULL;
    return figure ? ~figure_value(figure, &entry->charges[ranking->first_member]) : 0;
}

static int compare_figures(const struct ranking *ranking, const struct figure *figure, const struct entry *a,
                           const struct entry *b)
{
    size_t first = ranking->first_member;
    int order = compare_u64(figure_value(figure, &b->charges[first]), figure_value(figure, &a->charges[first]));
    for (size_t i = 0; !order && i < ranking->member_count; i++)
        order = compare_u64(figure_value(figure, &b->charges[i]), figure_value(figure, &a->charges[i]));

    /* Of two with equal weight, the caller comes first. */
    if (!order && figure == &figures[FIGURE_CHILDREN] && ranking->plan->sums_children)
        return compare_u64(a->longest_chain, b->longest_chain) * (ranking->plan->graph.order == ORDER_CALLER ? -1 : 1);
    return order;
}

int rank_compare(const struct ranking *ranking, const struct entry *a, const struct entry *b)
{
    const struct field_list *fields = ranking->fields;
    int order = 0;
    for (const struct field *field = fields->items; !order && field < fields->items + fields->count; field++) {
        if (field->figure)
            order = compare_figures(ranking, field->figure, a, b);
        else if (field->level == ranking->level)
            order =
                ranking->plan->order.keys[field->key]->format->compare(&a->cells[field->key], &b->cells[field->key]);
    }
    return order ? order : compare_u64(a->ordinal, b->ordinal);
}

static int compare_entries(const void *ranking, const void *first, const void *second)
{
    entry_prefetch(first);
    entry_prefetch(second);
    return rank_compare(ranking, first, second);
}

struct listing {
    const struct ranking *ranking;
    struct entry *const *entries;
    struct sort_item *items;
};

static void list_entries(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    const struct listing *listing = context;
    for (size_t i = first; i < end; i++)
        listing->items[i] =
            (struct sort_item){rank_roughly(listing->ranking, listing->entries[i]), listing->entries[i]};
}

static void sort_entries(unsigned workers, const struct ranking *ranking, struct entry **entries, size_t count)
{
    AUTO_FREE struct sort_item *items = xreallocarray(NULL, count, sizeof *items);
    parallel_ranges(workers, count, list_entries, &(struct listing){ranking, entries, items});
    parallel_sort(workers, items, count, compare_entries, ranking);
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct entry *)items[i].value;
}

void rank_entries(const struct report *report, const struct report_section *section, uint32_t level,
                  struct entry **entries, size_t count)
{
    struct ranking ranking = ranking_of(report->plan, section, level);
    if (count > 1)
        sort_entries(report_workers(report), &ranking, entries, count);
    for (size_t i = 0; level + 1 < section->arrangement.level_count && i < count; i++)
        rank_entries(report, section, level + 1, entries[i]->children.items, entries[i]->children.count);
}
