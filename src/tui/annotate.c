#include "tui/annotate.h"

#include "base/clock.h"
#include "tui/annotate_browse.h"
#include "tui/annotate_draw.h"
#include "tui/dialog.h"
#include "view/annotate/path_weights.h"

enum {
    MODULE_WIDTH = 20
};

static const struct key_help keys[] = {
    {"Up Down PgUp PgDn", "Move; < and > scroll sideways"},
    {"Enter Right a", "Annotate the function"},
    {"h ?", "This help"},
    {"q Esc", "Leave"},
    {0},
};

struct chooser {
    struct annotate_session session;
    const struct hot_list *hot;
    struct list list;
};

static void draw_function(void *context, size_t row, struct pen *pen)
{
    const struct hot_list *list = ((const struct chooser *)context)->hot;
    const struct hot_function *hot = &list->functions.items[row];
    double percent = hot_function_percent(hot);
    pen_printf(pen, style_of_percent(percent), "%7.2f%%%c ", percent, heat_mark(percent));
    pen_field(pen, STYLE_PLAIN, hot->function->module->name, MODULE_WIDTH);
    pen_text(pen, STYLE_PLAIN, "  ");
    pen_abridged(pen, STYLE_PLAIN, hot->function->name);
}

static void draw(void *context)
{
    struct chooser *chooser = context;
    struct terminal *terminal = chooser->session.terminal;
    size_t row = chooser->list.selected;
    AUTO_FREE char *title =
        xasprintf("Functions to annotate: %s",
                  row < chooser->list.count ? chooser->hot->functions.items[row].section->title : "none has samples");
    struct area area = frame_draw(terminal, title);
    if (area.height > 0) {
        struct pen pen = pen_take_line(terminal, &area);
        pen_printf(&pen, STYLE_HEADING, "Overhead  %-*s  Symbol", MODULE_WIDTH, "Shared Object");
        list_draw(&chooser->list, terminal, area, draw_function, chooser);
    }
    status_draw(terminal, STYLE_BAR, "Enter annotate, q leave");
}

static struct error *browse_selected(struct chooser *chooser)
{
    if (chooser->list.selected >= chooser->list.count)
        return NULL;
    const struct hot_function *hot = &chooser->hot->functions.items[chooser->list.selected];
    chooser->session.source.weights = hot_section_weights(hot->section);
    return annotate_browse(&chooser->session, hot->function);
}

/* Whether the user stays. */
static bool handle(struct chooser *chooser, struct press press)
{
    struct terminal *terminal = chooser->session.terminal;
    struct backdrop backdrop = {draw, chooser};
    if (list_handle(&chooser->list, &press))
        return true;
    if (press.key == PRESS_ENTER || press.key == PRESS_RIGHT || press.key == 'a')
        error_run(terminal, backdrop, browse_selected(chooser));
    else if (press.key == 'h' || press.key == '?' || press.key == PRESS_F1)
        help_run(terminal, backdrop, "Keys", keys);
    return press.key != 'q' && press.key != PRESS_ESCAPE && press.key != PRESS_QUIT;
}

static struct annotate_session start_session(struct terminal *terminal, const struct annotate_source *source)
{
    return (struct annotate_session){terminal, *source, {source->style}, monotonic_ms()};
}

void annotate_choice_run(struct terminal *terminal, const struct annotate_source *source, const struct hot_list *hot)
{
    struct chooser chooser = {start_session(terminal, source), hot, {hot->functions.count}};
    do
        draw(&chooser);
    while (handle(&chooser, terminal_read(terminal, WAIT_FOREVER)));
}

struct error *annotate_screen_run(struct terminal *terminal, const struct annotate_source *source,
                                  const struct function *function)
{
    struct annotate_session session = start_session(terminal, source);
    TRY(annotate_browse(&session, function));
    return session.failure;
}

struct error *annotate_site_run(struct terminal *terminal, const struct annotate_source *source,
                                const struct path_set *paths, const struct site *site, const struct event *event)
{
    if (!site->function)
        return error_hint(error_new("cannot annotate code of %s that has no symbol",
                                    site->module ? site->module->name : "unknown origin"),
                          "Install its debug symbols, or set DEBUGINFOD_URLS.");

    CLEANUP(path_weights_free) struct path_weights store = {0};
    struct annotate_source weighed = *source;
    weighed.profile = paths->sites.profile;
    weighed.weights = path_weights_gather(&store, paths, event);
    return annotate_screen_run(terminal, &weighed, site->function);
}
