#include "view/report/rank.h"

struct ranking {
    const struct report_plan *plan;
    const struct field_list *fields;
    size_t member_count, first_member;
    uint32_t level;
};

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

static int compare_entries(const void *first, const void *second, void *context)
{
    const struct entry *a = *(struct entry *const *)first, *b = *(struct entry *const *)second;
    const struct ranking *ranking = context;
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

void rank_entries(const struct report_plan *plan, const struct report_section *section, uint32_t level,
                  struct entry **entries, size_t count)
{
    size_t members = section->members.count;
    struct ranking ranking = {plan, &section->arrangement.ranking, members,
                              plan->ranking_member < members ? plan->ranking_member : 0, level};
    if (count > 1)
        qsort_r((void *)entries, count, sizeof(struct entry *), compare_entries, &ranking);
}
