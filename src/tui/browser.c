/* The browser's state: from paths, by way of the user's choices, to rows. */
#include <unistd.h>

#include "tui/browser_internal.h"

struct browser *browser_new(struct terminal *terminal, const struct browser_options *options)
{
    struct browser *browser = xcalloc(1, sizeof *browser);
    browser->terminal = terminal;
    browser->options = *options;
    browser->style = options->print->columns;
    browser->style.separator = NULL;
    browser->style.is_colored = false;
    browser->percent_limit = options->print->percent_limit;
    browser->filter.label = "Filter: ";
    browser->tip = (size_t)getpid();
    return browser;
}

static void drop_report(struct browser *browser)
{
    outline_free(&browser->outline);
    report_free(&browser->report);
    path_slice_free(&browser->slice);
    browser->section = NULL;
    browser->list.count = 0;
}

void browser_free(struct browser *browser)
{
    drop_report(browser);
    plan_free(&browser->view_plan);
    for (size_t i = 0; i < browser->zoom_count; i++)
        free(browser->zooms[i].name);
    vec_foreach (warning, &browser->warnings)
        free(*warning);
    vec_free(&browser->warnings);
    map_free(&browser->unfolded);
    free(browser->sort);
    free(browser->note);
    free(browser->truncation);
    free(browser);
}

struct node *browser_selected(const struct browser *browser)
{
    return browser->list.selected < browser->list.count ? rows_get(&browser->outline.rows, browser->list.selected)
                                                        : NULL;
}

void browser_remember_selection(struct browser *browser)
{
    struct node *node = browser_selected(browser);
    if (node && (browser->list.selected || browser->selection.key))
        browser->selection = outline_bookmark(&browser->outline, node);
}

static void list_rows(struct browser *browser)
{
    if (browser->section)
        outline_list(&browser->outline, browser->filter.text);
    browser->list.count = browser->outline.rows.nodes.count;
    browser->list.selected = 0;
}

void browser_relist(struct browser *browser, const struct node *selected)
{
    list_rows(browser);
    for (; selected; selected = selected->parent) {
        for (size_t row = 0; row < browser->list.count; row++) {
            if (browser->outline.rows.nodes.items[row] == selected) {
                browser->list.selected = rows_settle(&browser->outline.rows, row);
                return;
            }
        }
    }
}

static void restore_selection(struct browser *browser)
{
    size_t row = outline_find(&browser->outline, browser->selection);
    if (row < browser->list.count)
        list_jump(&browser->list, row);
}

void browser_show_section(struct browser *browser, size_t index)
{
    browser->section = &browser->report.sections.items[index];
    browser->event = browser->section->members.items[0].event->index;
    outline_free(&browser->outline);
    browser->outline = (struct outline){columns_lay_out(&browser->report, browser->section, &browser->style),
                                        &browser->unfolded, browser->percent_limit};
    outline_start(&browser->outline);
    list_rows(browser);
    restore_selection(browser);
}

static size_t section_of_event(const struct report *report, uint32_t event)
{
    for (size_t i = 0; i < report->sections.count; i++)
        vec_foreach (member, &report->sections.items[i].members)
            if (member->event->index == event)
                return i;
    return 0;
}

/* A library is a matter for the plan's filter, and the rest for the slice. */
static struct narrowing narrowing_of_zooms(const struct browser *browser)
{
    struct narrowing narrowing = {0};
    for (const struct zoom *zoom = browser->zooms; zoom < browser->zooms + browser->zoom_count; zoom++) {
        if (zoom->kind == ZOOM_COMM) {
            narrowing.comm = zoom->name;
        } else if (zoom->kind == ZOOM_THREAD) {
            narrowing.has_tid = true;
            narrowing.tid = zoom->tid;
        } else if (zoom->kind == ZOOM_FUNCTION) {
            narrowing.function = zoom->name;
        }
    }
    return narrowing;
}

struct path_slice browser_frames(const struct browser *browser, const struct path_set *paths)
{
    struct narrowing narrowing = narrowing_of_zooms(browser);
    if (browser->annotated) {
        narrowing.site = outline_site(&browser->outline, browser->annotated);
        for (size_t key = 0; key < browser->plan.order.count; key++)
            narrowing.cells[key] = browser_shared_cell(browser, browser->annotated, key);
    }
    return path_slice_frames(paths, browser->collected, &browser->plan, &narrowing);
}

void browser_rebuild(struct browser *browser)
{
    drop_report(browser);
    struct narrowing narrowing = narrowing_of_zooms(browser);
    browser->zoom_filter = *browser->collected->filter;
    size_t module_zoom = browser_find_zoom(browser, ZOOM_MODULE);
    if (module_zoom < browser->zoom_count)
        browser->zoom_filter.modules = (struct name_list){{&browser->zooms[module_zoom].name, 1}};
    browser->plan = browser->view_plan.order.state ? browser->view_plan : *browser->collected;
    browser->plan.filter = &browser->zoom_filter;
    browser->plan.graph.threshold = browser->threshold;
    browser->slice = path_slice_make(browser->paths, browser->collected, &browser->plan, &narrowing);
    browser->report = report_sum(&browser->slice.set, &browser->plan);
    if (browser->report.sections.count)
        browser_show_section(browser, section_of_event(&browser->report, browser->event));
}

static void announce(struct browser *browser, const char *slow_step)
{
    browser_draw(browser);
    status_draw(browser->terminal, STYLE_BAR, slow_step);
    terminal_show(browser->terminal);
}

/* Replaces the plan too, since it belongs to the old profile. */
static struct error *read_again(struct browser *browser, const struct browser_view *view, struct report_plan *plan)
{
    const struct browser_options *options = &browser->options;
    if (!options->read_again)
        return error_hint(error_new("the samples were not kept in enough detail for that view"),
                          "Start again with --sort or --children.");
    announce(browser, "Reading the recording again...");
    TRY(options->read_again(options->context, view, &browser->paths, &browser->collected));
    drop_report(browser);
    plan_free(&browser->view_plan);
    plan_free(plan);
    return options->make_plan(options->context, view, plan);
}

struct error *browser_change_view(struct browser *browser, struct browser_view view)
{
    if (!browser->options.make_plan)
        return error_new("the view cannot be changed here");
    CLEANUP(plan_free) struct report_plan plan = {0};
    AUTO_FREE char *sort = view.sort ? xstrdup(view.sort) : NULL;
    view.sort = sort;
    TRY(browser->options.make_plan(browser->options.context, &view, &plan));
    if (!plan_serves(browser->collected, &plan))
        TRY(read_again(browser, &view, &plan));
    if (plan_needs_refining(browser->collected, &plan)) {
        announce(browser, "Looking up the instructions...");
        browser->options.refine(browser->options.context, plan.order.traits);
    }

    plan_free(&browser->view_plan);
    browser->view_plan = plan;
    plan = (struct report_plan){0};
    free(browser->sort);
    browser->sort = TAKE(sort);
    browser->view = view;
    browser_rebuild(browser);
    return NULL;
}

static char *describe_truncation(const struct path_set *set, enum graph_order order)
{
    uint64_t stacks = 0, truncated = 0;
    vec_foreach (path, &set->paths) {
        if (!path->depth)
            continue;
        const struct site *root = site_by_id(&set->sites, path->sites[order == ORDER_CALLER ? 0 : path->depth - 1]);
        stacks += path->amount.samples;
        if (root->function && text_equals(root->function->name, "[truncated]"))
            truncated += path->amount.samples;
    }
    return truncated ? xasprintf("%.2f%% of the stacks are truncated; sear doctor -i FILE says why",
                                 percent_of(truncated, stacks))
                     : NULL;
}

void browser_show(struct browser *browser, const struct path_set *paths, const struct report_plan *plan)
{
    if (!browser->paths) {
        browser->view =
            (struct browser_view){NULL, plan->graph.order, plan->sums_children, plan->arrangement.level_count > 0};
        browser->threshold = plan->graph.threshold;
    }
    drop_report(browser);
    plan_free(&browser->view_plan);
    browser->paths = paths;
    browser->collected = plan;
    free(browser->truncation);
    browser->truncation = describe_truncation(paths, plan->graph.order);

    CLEANUP(error_freep) struct error *error = browser_change_view(browser, browser->view);
    if (error && browser->options.make_plan)
        browser_warn(browser, error->message);
    if (error)
        browser_rebuild(browser);
}

bool browser_is_empty(const struct browser *browser)
{
    return report_is_empty(&browser->report);
}

void browser_set_note(struct browser *browser, const char *note)
{
    free(browser->note);
    browser->note = xstrdup(note);
}

void browser_warn(struct browser *browser, const char *warning)
{
    enum {
        MOST_WARNINGS = 200
    };
    vec_foreach (known, &browser->warnings)
        if (text_equals(*known, warning))
            return;
    if (browser->warnings.count < MOST_WARNINGS)
        vec_push(&browser->warnings, xstrdup(warning));
}
