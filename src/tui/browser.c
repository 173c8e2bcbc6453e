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
    return browser->list.selected < browser->list.count ? browser->outline.rows.items[browser->list.selected] : NULL;
}

void browser_remember_selection(struct browser *browser)
{
    struct node *node = browser_selected(browser);
    if (node && (browser->list.selected || browser->selection))
        browser->selection = outline_key(&browser->outline, node);
}

static void list_rows(struct browser *browser)
{
    if (browser->section)
        outline_list(&browser->outline, browser->filter.text);
    browser->list.count = browser->outline.rows.count;
    browser->list.selected = 0;
}

void browser_relist(struct browser *browser, const struct node *selected)
{
    list_rows(browser);
    for (; selected; selected = selected->parent) {
        for (size_t row = 0; row < browser->list.count; row++) {
            if (browser->outline.rows.items[row] == selected) {
                browser->list.selected = row;
                return;
            }
        }
    }
}

static void restore_selection(struct browser *browser)
{
    for (size_t row = 0; browser->selection && row < browser->list.count; row++) {
        if (outline_key(&browser->outline, browser->outline.rows.items[row]) == browser->selection) {
            list_jump(&browser->list, row);
            return;
        }
    }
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
static struct narrowing apply_zooms(struct browser *browser)
{
    struct narrowing narrowing = {0};
    browser->zoom_filter = *browser->collected->filter;
    for (struct zoom *zoom = browser->zooms; zoom < browser->zooms + browser->zoom_count; zoom++) {
        if (zoom->kind == ZOOM_COMM) {
            narrowing.comm = zoom->name;
        } else if (zoom->kind == ZOOM_THREAD) {
            narrowing.has_tid = true;
            narrowing.tid = zoom->tid;
        } else if (zoom->kind == ZOOM_FUNCTION) {
            narrowing.function = zoom->name;
        } else {
            browser->zoom_filter.modules = (struct name_list){{&zoom->name, 1}};
        }
    }
    return narrowing;
}

void browser_rebuild(struct browser *browser)
{
    drop_report(browser);
    struct narrowing narrowing = apply_zooms(browser);
    browser->plan = browser->view_plan.order.state ? browser->view_plan : *browser->collected;
    browser->plan.filter = &browser->zoom_filter;
    browser->plan.graph.threshold = browser->threshold;
    browser->slice = path_slice_make(browser->paths, browser->collected, &browser->plan, &narrowing);
    browser->report = report_build(&browser->slice.set, &browser->plan);
    if (browser->report.sections.count)
        browser_show_section(browser, section_of_event(&browser->report, browser->event));
}

/* Replaces the plan too, since it belongs to the old profile. */
static struct error *read_again(struct browser *browser, const struct browser_view *view, struct report_plan *plan)
{
    const struct browser_options *options = &browser->options;
    if (!options->read_again)
        return error_hint(error_new("the samples were not kept in enough detail for that view"),
                          "Start again with --sort or --children.");
    browser_draw(browser);
    status_draw(browser->terminal, STYLE_BAR, "Reading the recording again...");
    terminal_show(browser->terminal);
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
