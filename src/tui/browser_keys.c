/* What each key does in the browser. */
#include "tui/browser_internal.h"
#include "tui/flame.h"

static const struct key_help own_keys[] = {
    {"Up Down PgUp PgDn", "Move; also Home, End, Space and the mouse"},
    {"< >", "Scroll sideways"},
    {"Enter +", "Fold or unfold this row"},
    {"e c", "Unfold or fold all under this row"},
    {"E C", "Unfold or fold every row"},
    {"/", "Filter by function name"},
    {"t d k S", "Zoom into the thread, library, kernel or function"},
    {"Left Esc", "Back out of a filter or a zoom"},
    {"Right m", "Menu for this row"},
    {"a", "Annotate this function"},
    {"f", "Flame graph"},
    {"Tab Shift-Tab", "Next or previous event"},
    {"r", "Callers first or callees first"},
    {"o", "Own samples only, or with children"},
    {"s H", "Choose the sort order; nest its levels"},
    {"L", "Hide what is below a percentage"},
    {"w", "Show the warnings"},
    {"h ? q", "This help; quit"},
};

static void show_help(struct browser *browser)
{
    AUTO_VEC VEC(struct key_help) keys = {0};
    for (const struct key_help *key = browser->options.more_keys; key && key->keys; key++)
        vec_push(&keys, *key);
    for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
        vec_push(&keys, own_keys[i]);
    vec_push(&keys, (struct key_help){0});
    help_run(browser->terminal, browser_backdrop(browser), "Keys", keys.items);
}

static void show_error(struct browser *browser, struct error *error)
{
    error_run(browser->terminal, browser_backdrop(browser), error);
}

static void show_warnings(struct browser *browser)
{
    CLEANUP(output_free) struct output text = {0};
    if (browser->truncation)
        output_text(&text, browser->truncation);
    vec_foreach (warning, &browser->warnings)
        output_printf(&text, "%s%s", text.size ? "\n\n" : "", *warning);
    browser->warnings_read = browser->warnings.count + (browser->truncation != NULL);
    text_run(browser->terminal, browser_backdrop(browser), "Warnings", text.size ? output_string(&text) : "None.");
}

/* A NULL node stands for every row. */
static void fold(struct browser *browser, struct node *node, bool is_open, bool with_descendants)
{
    const struct node *selected = browser_selected(browser);
    if (!selected)
        return;
    outline_fold(&browser->outline, node, is_open, with_descendants);
    if (!node && !is_open)
        map_free(&browser->unfolded);
    browser_relist(browser, selected);
}

static void toggle_fold(struct browser *browser)
{
    struct node *node = browser_selected(browser);
    if (node)
        fold(browser, node, !node->is_open, false);
}

static void annotate(struct browser *browser)
{
    browser->annotated = browser_selected(browser);
    if (!browser->options.annotate)
        browser->message = "Nothing can be annotated here";
    else if (!browser_zoom_target(browser, ZOOM_FUNCTION))
        browser->message = "Select a row with a known function to annotate it";
    else
        show_error(browser, browser->options.annotate(browser->options.context, browser->terminal,
                                                      outline_site(&browser->outline, browser_selected(browser)),
                                                      browser->section->members.items[0].event));
    browser->annotated = NULL;
}

struct live_flame {
    struct browser *browser;
    struct flame_subject *subject;
};

static bool refresh_flame(void *context, int key)
{
    const struct live_flame *live = context;
    struct browser *browser = live->browser;
    bool has_changed = browser->options.update(browser->options.context, browser, key);
    live->subject->note = browser->note;
    return has_changed;
}

static void show_flame(struct browser *browser)
{
    if (!browser->section)
        return;
    AUTO_FREE char *zoom = browser_describe_zoom(browser);
    bool has_function = browser_zoom_target(browser, ZOOM_FUNCTION);
    struct flame_subject subject = {
        .paths = &browser->slice.set,
        .plan = &browser->plan,
        .event = browser->section->members.items[0].event,
        .zoom = *zoom ? zoom : NULL,
        .selected = has_function ? outline_site(&browser->outline, browser_selected(browser))->function : NULL,
        .annotate = browser->options.annotate,
        .annotate_context = browser->options.context,
        .refresh = browser->options.update ? refresh_flame : NULL,
        .refresh_context = &(struct live_flame){browser, &subject},
        .note = browser->note,
    };
    show_error(browser, flame_screen_run(browser->terminal, &subject));
}

/* The kinds of zoom are its first actions. */
static void run_row_menu(struct browser *browser)
{
    enum {
        ANNOTATE = ZOOM_KIND_COUNT,
        FLAME,
        ACTION_COUNT
    };
    CLEANUP(arena_free) struct arena texts = {0};
    const char *items[ACTION_COUNT], *function = browser_zoom_target(browser, ZOOM_FUNCTION);
    int actions[ACTION_COUNT];
    size_t count = 0, choice = 0;
    if (function) {
        actions[count] = ANNOTATE;
        items[count++] = arena_printf(&texts, "Annotate %s", function);
    }
    for (enum zoom_kind kind = 0; kind < ZOOM_KIND_COUNT; kind++) {
        size_t index = browser_find_zoom(browser, kind);
        bool is_zoomed = index < browser->zoom_count;
        const char *name = is_zoomed ? browser->zooms[index].name : browser_zoom_target(browser, kind);
        if (!name)
            continue;
        actions[count] = (int)kind;
        items[count++] =
            arena_printf(&texts, "Zoom %s %s %s", is_zoomed ? "out of" : "into", zoom_kind_name(kind), name);
    }
    actions[count] = FLAME;
    items[count++] = "Flame graph";
    if (!menu_run(browser->terminal, browser_backdrop(browser), "This row", items, count, &choice))
        return;
    if (actions[choice] == ANNOTATE)
        annotate(browser);
    else if (actions[choice] == FLAME)
        show_flame(browser);
    else
        browser_toggle_zoom(browser, (enum zoom_kind)actions[choice]);
}

static void enter(struct browser *browser)
{
    const struct node *node = browser_selected(browser);
    if (node && outline_can_unfold(&browser->outline, node))
        toggle_fold(browser);
    else if (node)
        run_row_menu(browser);
}

static void choose_sort(struct browser *browser)
{
    static const char *const orders[] = {"comm,dso,sym", "sym", "dso,sym", "pid,dso,sym", "dso",
                                         "comm",         "pid", "cpu",     "srcline",     "Other keys..."};
    struct prompt prompt = {"Sort keys: "};
    size_t choice = 0;
    if (!menu_run(browser->terminal, browser_backdrop(browser), "Sort by", orders, ARRAY_SIZE(orders), &choice))
        return;
    bool is_typed = choice == ARRAY_SIZE(orders) - 1;
    if (is_typed && !prompt_run(&prompt, browser->terminal, browser_backdrop(browser)))
        return;
    struct browser_view view = browser->view;
    view.sort = !is_typed ? orders[choice] : *prompt.text ? prompt.text : NULL;
    show_error(browser, browser_change_view(browser, view));
}

static void choose_limit(struct browser *browser)
{
    struct prompt prompt = {"Hide what is below this percentage: "};
    if (!prompt_run(&prompt, browser->terminal, browser_backdrop(browser)))
        return;
    struct graph_style style = {0};
    struct error *error = graph_style_parse_threshold(&style, prompt.text);
    if (!error) {
        browser->percent_limit = browser->threshold = style.threshold;
        browser_rebuild(browser);
    }
    show_error(browser, error);
}

static void toggle_view(struct browser *browser, int key)
{
    struct browser_view view = browser->view;
    if (key == 'H')
        view.is_hierarchy = !view.is_hierarchy;
    else if (key == 'o')
        view.sums_children = !view.sums_children;
    else
        view.order = view.order == ORDER_CALLER ? ORDER_CALLEE : ORDER_CALLER;

    if (key == 'o' && view.is_hierarchy) {
        browser->message = "A hierarchy counts own samples only; H leaves it";
        return;
    }
    show_error(browser, browser_change_view(browser, view));
    if (key != 'H' && !plan_needs_stacks(&browser->plan))
        browser->message = "This report has no call chains; record with -g";
}

static void step_event(struct browser *browser, bool is_forward)
{
    size_t count = browser->report.sections.count;
    if (count < 2) {
        browser->message = "There is no other event";
        return;
    }
    size_t index = (size_t)(browser->section - browser->report.sections.items);
    browser_show_section(browser, (index + (is_forward ? 1 : count - 1)) % count);
}

static void clear_filter(struct browser *browser)
{
    browser->filter.text[0] = '\0';
    browser_relist(browser, browser_selected(browser));
}

static void back_out(struct browser *browser)
{
    if (*browser->filter.text)
        clear_filter(browser);
    else if (browser->zoom_count)
        browser_zoom_out(browser, browser->zoom_count - 1);
    else
        browser->message = "There is nothing to back out of; q quits";
}

static void type_filter(struct browser *browser, struct press press)
{
    enum prompt_outcome outcome = prompt_handle(&browser->filter, press);
    browser->is_typing = outcome == PROMPT_CHANGED || outcome == PROMPT_UNCHANGED;
    if (outcome == PROMPT_CHANGED)
        browser_relist(browser, NULL);
    else if (outcome == PROMPT_CANCELLED)
        clear_filter(browser);
    else if (outcome == PROMPT_UNCHANGED)
        list_handle(&browser->list, &press);
}

static void toggle_thread_zoom(struct browser *browser)
{
    bool goes_by_tid =
        browser_find_zoom(browser, ZOOM_THREAD) < browser->zoom_count ||
        (browser_find_zoom(browser, ZOOM_COMM) == browser->zoom_count && browser_zoom_target(browser, ZOOM_THREAD));
    browser_toggle_zoom(browser, goes_by_tid ? ZOOM_THREAD : ZOOM_COMM);
}

/* Whether the key is one of these. */
static bool change_rows(struct browser *browser, int key)
{
    if (key == PRESS_ENTER)
        enter(browser);
    else if (key == '+')
        toggle_fold(browser);
    else if (key == 'e' || key == 'c')
        fold(browser, browser_selected(browser), key == 'e', true);
    else if (key == 'E' || key == 'C')
        fold(browser, NULL, key == 'E', true);
    else if (key == '/')
        browser->is_typing = true;
    else if (key == 't')
        toggle_thread_zoom(browser);
    else if (key == 'd' || key == 'S')
        browser_toggle_zoom(browser, key == 'd' ? ZOOM_MODULE : ZOOM_FUNCTION);
    else if (key == 'k')
        browser_toggle_kernel_zoom(browser);
    else if (key == PRESS_LEFT || key == PRESS_ESCAPE)
        back_out(browser);
    else if (key == PRESS_TAB || key == PRESS_BACK_TAB)
        step_event(browser, key == PRESS_TAB);
    else if (key == 'r' || key == 'o' || key == 'H')
        toggle_view(browser, key);
    else
        return false;
    return true;
}

static bool open_screen(struct browser *browser, int key)
{
    static const struct {
        int key;
        void (*open)(struct browser *browser);
    } screens[] = {
        {'h', show_help}, {'?', show_help},  {PRESS_F1, show_help}, {'w', show_warnings}, {PRESS_RIGHT, run_row_menu},
        {'a', annotate},  {'f', show_flame}, {'m', run_row_menu},   {'s', choose_sort},   {'L', choose_limit},
    };
    for (size_t i = 0; i < ARRAY_SIZE(screens); i++) {
        if (screens[i].key == key) {
            screens[i].open(browser);
            return true;
        }
    }
    return false;
}

enum browser_outcome browser_handle(struct browser *browser, struct press press)
{
    if (press.key == PRESS_QUIT || (press.key == 'q' && !browser->is_typing))
        return BROWSER_QUIT;
    if (press.key == PRESS_TIMEOUT || press.key == PRESS_RESIZE)
        return press.key == PRESS_RESIZE ? BROWSER_HANDLED : BROWSER_UNHANDLED;
    browser->message = NULL;
    if (browser->is_typing)
        type_filter(browser, press);
    else if (!list_handle(&browser->list, &press) && !change_rows(browser, press.key) &&
             !open_screen(browser, press.key))
        return BROWSER_UNHANDLED;
    browser_remember_selection(browser);
    return BROWSER_HANDLED;
}
