#include "view/report/rank.h"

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

static int compare_entries(const void *first, const void *second, void *ranking)
{
    return rank_compare(ranking, *(struct entry *const *)first, *(struct entry *const *)second);
}

void rank_entries(const struct report_plan *plan, const struct report_section *section, uint32_t level,
                  struct entry **entries, size_t count)
{
    struct ranking ranking = ranking_of(plan, section, level);
    if (count > 1)
        qsort_r((void *)entries, count, sizeof(struct entry *), compare_entries, &ranking);
    for (size_t i = 0; level + 1 < section->arrangement.level_count && i < count; i++)
        rank_entries(plan, section, level + 1, entries[i]->children.items, entries[i]->children.count);
}
