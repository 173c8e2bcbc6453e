/* Narrowing the report to a thread, a library or a function, and widening it again. */
#include "tui/browser_internal.h"

const char *zoom_kind_name(enum zoom_kind kind)
{
    static const char *const names[] = {"command", "thread", "library", "function"};
    return names[kind];
}

size_t browser_find_zoom(const struct browser *browser, enum zoom_kind kind)
{
    size_t index = 0;
    while (index < browser->zoom_count && browser->zooms[index].kind != kind)
        index++;
    return index;
}

char *browser_describe_zoom(const struct browser *browser)
{
    CLEANUP(output_free) struct output text = {0};
    for (const struct zoom *zoom = browser->zooms; zoom < browser->zooms + browser->zoom_count; zoom++) {
        output_printf(&text, "%s%s %s", text.size ? ", " : "", zoom_kind_name(zoom->kind), zoom->name);
        if (zoom->kind == ZOOM_THREAD)
            output_printf(&text, " (%d)", (int32_t)zoom->tid);
    }
    return xstrdup(output_string(&text));
}

const struct cell *browser_shared_cell(const struct browser *browser, const struct node *node, size_t key)
{
    while (!node->entry)
        node = node->parent;
    const struct field_list *fields = &browser->section->arrangement.shown;
    for (const struct field *field = fields->items; field < fields->items + fields->count; field++)
        if (!field->figure && field->key == key && field->level <= node->depth)
            return &node->entry->cells[key];
    return NULL;
}

static const struct cell *shared_cell(const struct browser *browser, const struct node *node, const char *name)
{
    return browser_shared_cell(browser, node, plan_find_key(&browser->plan, name));
}

static const struct cell *thread_cell(const struct browser *browser, const struct node *node)
{
    const struct cell *cell = shared_cell(browser, node, "pid");
    return cell ? cell : shared_cell(browser, node, "tid");
}

static bool is_one_function(const struct browser *browser, const struct node *node)
{
    return !node->entry || shared_cell(browser, node, "symbol") || shared_cell(browser, node, "symoff");
}

const char *browser_zoom_target(const struct browser *browser, enum zoom_kind kind)
{
    const struct node *node = browser_selected(browser);
    if (!node)
        return NULL;
    const struct site *site = outline_site(&browser->outline, node);
    const struct cell *cell = kind == ZOOM_COMM ? shared_cell(browser, node, "comm") : thread_cell(browser, node);
    if (kind == ZOOM_COMM || kind == ZOOM_THREAD)
        return !cell ? NULL : kind == ZOOM_COMM ? cell->identity.object : cell->detail.object;
    if (kind == ZOOM_FUNCTION)
        return is_one_function(browser, node) && site->function ? site->function->name : NULL;
    if (!is_one_function(browser, node) && !shared_cell(browser, node, "dso"))
        return NULL;
    return site->module ? site->module->name : "[unknown]";
}

static void zoom_in(struct browser *browser, enum zoom_kind kind, const char *name, uint32_t tid)
{
    struct node *node = browser_selected(browser);
    browser->zooms[browser->zoom_count++] = (struct zoom){
        kind, xstrdup(name), tid, node ? outline_bookmark(&browser->outline, node) : (struct bookmark){0}};
    browser->selection = (struct bookmark){0};
    browser_rebuild(browser);
}

void browser_zoom_out(struct browser *browser, size_t index)
{
    struct zoom *zoom = &browser->zooms[index];
    browser->selection = zoom->selection;
    free(zoom->name);
    memmove(zoom, zoom + 1, (--browser->zoom_count - index) * sizeof *zoom);
    browser_rebuild(browser);
}

/* Whether there was such a zoom. */
static bool leave_zoom(struct browser *browser, enum zoom_kind kind)
{
    size_t index = browser_find_zoom(browser, kind);
    if (index == browser->zoom_count)
        return false;
    browser_zoom_out(browser, index);
    return true;
}

void browser_toggle_zoom(struct browser *browser, enum zoom_kind kind)
{
    static const char *const refusals[] = {
        "This row is not one command; sort by comm or pid with s",
        "This row is not one thread; sort by pid with s",
        "This row is not one library; sort by dso or sym with s",
        "This row is not one known function",
    };
    if (leave_zoom(browser, kind))
        return;
    const char *name = browser_zoom_target(browser, kind);
    if (!name) {
        browser->message = refusals[kind];
        return;
    }
    const struct cell *thread = kind == ZOOM_THREAD ? thread_cell(browser, browser_selected(browser)) : NULL;
    zoom_in(browser, kind, name, thread ? (uint32_t)thread->identity.number : 0);
}

void browser_toggle_kernel_zoom(struct browser *browser)
{
    if (leave_zoom(browser, ZOOM_MODULE))
        return;
    const struct site_table *sites = &browser->paths->sites;
    for (uint32_t id = 0; id < sites->labels.count; id++) {
        const struct module *module = site_by_id(sites, id)->module;
        if (module && module->kind == MODULE_KERNEL && !module->is_guest) {
            zoom_in(browser, ZOOM_MODULE, module->name, 0);
            return;
        }
    }
    browser->message = "No sample is in the kernel";
}
