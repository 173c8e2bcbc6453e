#include "cli/report_plan.h"

#include "view/report/verbose.h"

/* What any event of a recording holds. */
struct contents {
    bool has_call_chains, has_branches, has_memory_accesses;
    bool is_stream;
};

static struct contents survey(const struct recording *recording)
{
    struct contents contents = {.is_stream = recording->is_pipe_format};
    vec_foreach (event, &recording->events) {
        const struct perf_event_attr *attr = &(*event)->attr;
        contents.has_call_chains |= (attr->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
        contents.has_call_chains |=
            (attr->sample_type & PERF_SAMPLE_STACK_USER) && (attr->sample_type & PERF_SAMPLE_REGS_USER);
        contents.has_branches |= (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
                                 !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
        contents.has_memory_accesses |= (attr->sample_type & PERF_SAMPLE_DATA_SRC) != 0;
    }
    return contents;
}

static struct error *check_wishes(const struct report_settings *settings, struct contents contents)
{
    const char *path = input_path(&settings->input);
    if (settings->arrangement.is_hierarchy && settings->arrangement.fields)
        return error_new("--hierarchy and --fields cannot be used together");
    if (settings->branch_stack == CHOICE_YES && settings->keys.is_memory_mode)
        return error_new("--branch-stack and --mem-mode cannot be used together");
    if (settings->branch_stack == CHOICE_YES && !contents.has_branches)
        return error_new("cannot report on branches: '%s' holds no branch stacks", path);
    if (settings->keys.is_memory_mode && !contents.has_memory_accesses)
        return error_hint(error_new("cannot report on memory accesses: '%s' holds no data sources", path),
                          "Record with -d.");
    return NULL;
}

static struct error *plan_columns(const struct report_settings *settings, struct profile *profile,
                                  struct report_plan *plan)
{
    struct key_options keys = settings->keys;
    keys.counts_branches = plan->counts_branches;
    keys.has_narrow_modules |= settings->filter.modules.names.count > 0;
    TRY(sort_order_init(&plan->order, &keys, profile));

    struct arrangement_request request = settings->arrangement;
    request.sums_children = plan->sums_children;
    if (!request.default_sort || keys.counts_branches || keys.is_memory_mode)
        request.default_sort = sort_default_keys(&plan->order);
    plan->sort_text = request.sort ? request.sort : request.default_sort;
    plan->starts_with_symbol = request.sort && text_starts_with(request.sort, "sym") && !request.fields;
    TRY(arrange(&request, &plan->order, &plan->arrangement));
    if (settings->verbosity && !settings->print.is_quiet)
        sort_order_make_verbose(&plan->order);
    return NULL;
}

static struct error *plan_parents(const struct report_settings *settings, bool has_call_chains,
                                  struct report_plan *plan)
{
    bool has_parents = plan_find_key(plan, "parent") < plan->order.count;
    if (has_parents && !has_call_chains)
        return error_hint(error_new("cannot find parents: '%s' holds no call chains", input_path(&settings->input)),
                          "Record with -g.");
    if (settings->exclude_other && !has_parents)
        return error_hint(error_new("-x has no parents to go by"), "Name them with -p REGEX.");
    plan->hides_orphans = settings->exclude_other;
    return NULL;
}

static void plan_stacks(const struct report_settings *settings, struct contents contents, struct report_plan *plan)
{
    static const enum inlining inlinings[] = {
        [CHOICE_UNSET] = INLINE_WHERE_UNWOUND, [CHOICE_NO] = INLINE_NOWHERE, [CHOICE_YES] = INLINE_EVERYWHERE};

    bool has_stacks = contents.has_call_chains && !plan->counts_branches && settings->max_stack;
    plan->inlining = inlinings[settings->inlined];
    plan->ignored_callees = settings->ignored_callees;
    if (settings->max_stack != MAX_STACK_UNSET)
        plan->max_depth = (uint32_t)min_u64(settings->max_stack, MAX_STACK_DEPTH);
    /* perf sums no children in a stream, so sear does only on request. */
    bool wants_children = settings->children == CHOICE_UNSET ? !contents.is_stream : settings->children == CHOICE_YES;
    plan->sums_children =
        has_stacks && wants_children && !settings->arrangement.is_hierarchy && !settings->keys.is_memory_mode;
    plan->graph = settings->graph;
    if (!has_stacks)
        plan->graph.shape = GRAPH_NONE;
    if (settings->inverted || plan->graph.order == ORDER_DEFAULT)
        plan->graph.order = settings->inverted || settings->children != CHOICE_NO ? ORDER_CALLER : ORDER_CALLEE;
}

struct error *report_plan_make(const struct report_settings *settings, struct profile *profile,
                               struct report_plan *plan)
{
    static const enum grouping groupings[] = {
        [CHOICE_UNSET] = GROUP_AS_RECORDED, [CHOICE_NO] = GROUP_NOTHING, [CHOICE_YES] = GROUP_EVERYTHING};

    struct contents contents = survey(profile_recording(profile));
    TRY(check_wishes(settings, contents));
    TRY(filter_check(&settings->filter, profile));
    bool suggests_branches = contents.has_branches && !contents.is_stream && !settings->keys.is_memory_mode;
    *plan = (struct report_plan){
        .filter = &settings->filter,
        .grouping = groupings[settings->group],
        .retention = RETAIN_FRAMES,
        .ranking_member = settings->group_sort_index,
        .hides_unresolved = settings->hide_unresolved,
        .keeps_empty_events = !settings->skip_empty,
        .counts_branches =
            settings->branch_stack == CHOICE_UNSET ? suggests_branches : settings->branch_stack == CHOICE_YES,
        .is_relative = settings->is_relative,
    };
    plan_stacks(settings, contents, plan);
    TRY(plan_columns(settings, profile, plan));
    return plan_parents(settings, contents.has_call_chains, plan);
}

struct error *report_plan_for_view(const struct report_settings *settings, struct profile *profile,
                                   const struct browser_view *view, struct report_plan *plan)
{
    struct report_settings changed = *settings;
    if (view->sort) {
        changed.arrangement.sort = view->sort;
        changed.arrangement.fields = NULL;
    }
    changed.arrangement.is_hierarchy = view->is_hierarchy;
    changed.children = view->sums_children ? CHOICE_YES : CHOICE_NO;
    changed.graph.order = view->order;
    changed.inverted = false;
    struct error *error = report_plan_make(&changed, profile, plan);
    plan->filter = &settings->filter;
    return error;
}
