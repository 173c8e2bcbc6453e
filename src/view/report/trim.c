#include "view/report/trim.h"

enum verdict {
    VERDICT_NONE,
    VERDICT_PLAIN,
    VERDICT_HIDES_CALLEES,
};

struct span {
    uint32_t first, count;
};

/* As in perf, a chain is cut at the end that comes last in the call trees. */
static struct span cut_chain(const struct report_plan *plan, uint32_t depth, uint32_t limit)
{
    uint32_t count = (uint32_t)min_u64(depth, limit);
    return (struct span){plan->graph.order == ORDER_CALLER ? depth - count : 0, count};
}

/* The part that was recorded as a chain, and the part that was unwound from a copy of the stack. */
static void choose_spans(const struct trimmer *trimmer, const struct row *row, struct span spans[static 2])
{
    const struct report_plan *plan = trimmer->plan;
    uint32_t limit = plan->max_depth ? plan->max_depth : MAX_STACK_DEPTH;
    if (timeline_is_unwound(profile_timeline(trimmer->sites->profile))) {
        spans[0] = cut_chain(plan, row->depth, limit);
        spans[1] = (struct span){0};
    } else {
        spans[0] = cut_chain(plan, row->unwound_from, plan->max_depth ? limit : DEFAULT_MAX_DEPTH);
        spans[1] = (struct span){row->unwound_from, (uint32_t)min_u64(row->depth - row->unwound_from, limit)};
    }
}

static bool hides_callees(struct trimmer *trimmer, uint32_t site)
{
    if (site >= trimmer->verdicts.count)
        vec_resize(&trimmer->verdicts, site + 1);
    uint8_t *verdict = &trimmer->verdicts.items[site];
    if (*verdict == VERDICT_NONE) {
        const struct function *function = site_by_id(trimmer->sites, site)->function;
        bool matches = function && regexec(trimmer->plan->ignored_callees, function->name, 0, NULL, 0) == 0;
        *verdict = matches ? VERDICT_HIDES_CALLEES : VERDICT_PLAIN;
    }
    return *verdict == VERDICT_HIDES_CALLEES;
}

static void drop_unwanted_sites(struct trimmer *trimmer, size_t start, uint32_t *leaf, struct site_list *list)
{
    size_t kept = start;
    for (size_t i = start; i < list->ids.count; i++) {
        uint32_t site = list->ids.items[i];
        if (trimmer->plan->ignored_callees && hides_callees(trimmer, site)) {
            kept = start;
            *leaf = site;
        }
        if (!trimmer->plan->hides_unresolved || site_by_id(trimmer->sites, site)->function)
            list->ids.items[kept++] = site;
    }
    list->ids.count = kept;
}

void trimmer_add_sites(struct trimmer *trimmer, const struct table *table, const struct row *row,
                       const struct space *space, uint32_t *leaf, struct site_list *out)
{
    struct span spans[2];
    choose_spans(trimmer, row, spans);
    if (spans[0].count + spans[1].count < row->depth)
        trimmer->cut_samples += row->samples;

    size_t start = out->ids.count;
    uint32_t inlined_from = first_inlined_frame(trimmer->plan, row);
    for (const struct span *span = spans; span < spans + ARRAY_SIZE(spans); span++)
        sites_of_stack(trimmer->sites, table->frames.items, row->stack + span->first, span->count,
                       inlined_from - (uint32_t)min_u64(inlined_from, span->first), space, out);
    if (trimmer->plan->ignored_callees || trimmer->plan->hides_unresolved)
        drop_unwanted_sites(trimmer, start, leaf, out);
}

void trimmer_free(struct trimmer *trimmer)
{
    vec_free(&trimmer->verdicts);
}
