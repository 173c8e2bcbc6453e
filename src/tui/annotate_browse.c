#include "tui/annotate_browse.h"

#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "tui/annotate_draw.h"
#include "tui/dialog.h"

static const struct key_help keys[] = {
    {"Up Down PgUp PgDn", "Move; < and > scroll sideways"},
    {"H", "Go to the hottest instruction"},
    {"Tab Shift-Tab", "Go to the next or previous hottest"},
    {"Enter Right", "Follow a jump or a call"},
    {"Left Esc", "Go back"},
    {"/ n N", "Search; next match; previous match"},
    {"s", "Source on or off"},
    {"k l", "Line numbers; file and line of instructions"},
    {"O f", "More offsets; addresses in their place"},
    {"o", "Instructions as objdump writes them"},
    {"j J", "Jump arrows; how many jumps end at a line"},
    {"t", "Percent, period or samples"},
    {"p", "Percent of the function or of the recording"},
    {"b", "Percent of the period or of the samples"},
    {"* +", "These mark lines from 5% and from 0.5%"},
    {"h ?", "This help"},
    {"q", "Leave"},
    {0},
};

struct screen {
    struct annotate_session *session;
    VEC(struct listing) listings; /* the last is shown; each before it called the next */
    struct prompt search;
    const char *message; /* for the status line, until the next key; or NULL */
};

/* PRESS_TIMEOUT means that the weights may be new, and a failed refresh gives PRESS_QUIT. */
static struct press read_press(struct annotate_session *session)
{
    struct annotate_source *source = &session->source;
    if (!source->refresh)
        return terminal_read(session->terminal, WAIT_FOREVER);

    uint64_t due_ms = session->refreshed_ms + (uint64_t)source->refresh_ms;
    struct press press = terminal_read(session->terminal, (int)(due_ms - min_u64(monotonic_ms(), due_ms)));
    if (press.key != PRESS_TIMEOUT)
        return press;
    session->failure = source->refresh(source->context, &source->weights);
    session->refreshed_ms = monotonic_ms();
    return session->failure ? (struct press){PRESS_QUIT} : press;
}

static const struct annotation_line *selected_line(const struct listing *listing)
{
    size_t index = listing_selected(listing);
    return index == NO_LINE ? NULL : &listing->annotation->lines.items[index];
}

static void draw(void *context)
{
    struct screen *screen = context;
    struct terminal *terminal = screen->session->terminal;
    struct listing *listing = vec_last(&screen->listings);
    listing_draw(listing, terminal, &screen->session->style, screen->search.text);
    if (screen->message) {
        status_draw(terminal, STYLE_WARNING, screen->message);
        return;
    }
    CLEANUP(output_free) struct output status = {0};
    const struct annotation_line *line = selected_line(listing);
    if (line && line->file)
        output_printf(&status, "%s:%u  ", text_base_name(line->file), line->line_number);
    output_text(&status, "Tab next hottest, Enter follow, Left back");
    status_draw(terminal, STYLE_BAR, output_string(&status));
}

static struct error *enter_function(struct screen *screen, const struct function *function)
{
    const struct annotate_source *source = &screen->session->source;
    status_draw(screen->session->terminal, STYLE_BAR, "Disassembling...");
    terminal_show(screen->session->terminal);
    struct annotation *annotation;
    TRY(annotation_open(source->profile, function, source->options, &source->weights, &annotation));
    vec_push(&screen->listings, listing_new(annotation, &screen->session->style));
    return NULL;
}

static void leave_function(struct screen *screen)
{
    listing_free(vec_last(&screen->listings));
    screen->listings.count--;
    if (!screen->listings.count)
        return;
    struct listing *caller = vec_last(&screen->listings);
    annotation_weigh(caller->annotation, &screen->session->source.weights);
    listing_restyle(caller, &screen->session->style);
}

static void go_back(struct screen *screen)
{
    struct listing *listing = vec_last(&screen->listings);
    if (listing->origins.count)
        listing_select(listing, listing->origins.items[--listing->origins.count]);
    else
        leave_function(screen);
}

static void follow(struct screen *screen)
{
    struct listing *listing = vec_last(&screen->listings);
    const struct annotation_line *line = selected_line(listing);
    if (!line || line->kind != LINE_INSTRUCTION || line->instruction->flow == FLOW_ONWARD) {
        screen->message = "Only a jump, a call or a return can be followed";
    } else if (line->instruction->flow == FLOW_RETURN) {
        leave_function(screen);
    } else if (line->jump_line != NO_LINE) {
        vec_push(&listing->origins, listing_selected(listing));
        listing_select(listing, line->jump_line);
    } else {
        const struct function *callee = annotation_callee(listing->annotation, line);
        if (callee)
            error_run(screen->session->terminal, (struct backdrop){draw, screen}, enter_function(screen, callee));
        else
            screen->message = "The target is indirect, in another file, or has no symbol";
    }
}

static void step(struct screen *screen, enum heat_step direction)
{
    if (!listing_step(vec_last(&screen->listings), direction))
        screen->message = "This function has no samples of its own";
}

static void search(struct screen *screen, int key)
{
    if (key == '/' || !screen->search.text[0]) {
        struct prompt prompt = {"Search: "};
        if (!prompt_run(&prompt, screen->session->terminal, (struct backdrop){draw, screen}))
            return;
        screen->search = prompt;
    }
    const char *text = screen->search.text;
    if (*text && !listing_search(vec_last(&screen->listings), &screen->session->style, text, key == 'N'))
        screen->message = "No line matches";
}

static void switch_percent_type(struct annotation_style *style, int key)
{
    enum percent_type type = style->percent_type;
    bool is_global = (type == PERCENT_GLOBAL_PERIOD || type == PERCENT_GLOBAL_HITS) != (key == 'p');
    bool is_of_hits = (type == PERCENT_LOCAL_HITS || type == PERCENT_GLOBAL_HITS) != (key == 'b');
    if (is_global)
        style->percent_type = is_of_hits ? PERCENT_GLOBAL_HITS : PERCENT_GLOBAL_PERIOD;
    else
        style->percent_type = is_of_hits ? PERCENT_LOCAL_HITS : PERCENT_LOCAL_PERIOD;
}

static void switch_unit(struct annotation_style *style)
{
    bool showed_percent = !style->shows_period && !style->shows_samples;
    style->shows_samples = style->shows_period;
    style->shows_period = showed_percent;
}

static void switch_style(struct listing_style *style, int key)
{
    const struct {
        int key;
        bool *flag;
    } flags[] = {
        {'s', &style->shared.hides_source}, {'l', &style->shared.shows_locations}, {'k', &style->shows_line_numbers},
        {'f', &style->shows_addresses},     {'o', &style->shows_objdump_text},     {'j', &style->hides_arrows},
        {'J', &style->shows_jump_sources},
    };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        if (flags[i].key == key)
            *flags[i].flag = !*flags[i].flag;
    if (key == 'O')
        style->offsets = (style->offsets + 1) % OFFSET_LEVEL_COUNT;
    else if (key == 't')
        switch_unit(&style->shared);
    else if (key == 'p' || key == 'b')
        switch_percent_type(&style->shared, key);
}

static void act_on_key(struct screen *screen, int key)
{
    struct annotate_session *session = screen->session;
    struct listing *listing = vec_last(&screen->listings);
    switch (key) {
    case PRESS_TIMEOUT:
        annotation_weigh(listing->annotation, &session->source.weights);
        break;
    case 'H':
        step(screen, STEP_TO_HOTTEST);
        break;
    case PRESS_TAB:
    case PRESS_BACK_TAB:
        step(screen, key == PRESS_TAB ? STEP_TO_COOLER : STEP_TO_HOTTER);
        break;
    case PRESS_ENTER:
    case PRESS_RIGHT:
        follow(screen);
        break;
    case PRESS_LEFT:
    case PRESS_ESCAPE:
        go_back(screen);
        break;
    case '/':
    case 'n':
    case 'N':
        search(screen, key);
        break;
    case 'h':
    case '?':
    case PRESS_F1:
        help_run(session->terminal, (struct backdrop){draw, screen}, "Annotation keys", keys);
        break;
    case 'q':
    case PRESS_QUIT:
        while (screen->listings.count)
            leave_function(screen);
        break;
    default:
        switch_style(&session->style, key);
        listing_restyle(listing, &session->style);
    }
}

static void handle(struct screen *screen, struct press press)
{
    if (press.key != PRESS_TIMEOUT && press.key != PRESS_RESIZE)
        screen->message = NULL;
    if (!list_handle(&vec_last(&screen->listings)->list, &press))
        act_on_key(screen, press.key);
}

struct error *annotate_browse(struct annotate_session *session, const struct function *function)
{
    struct screen screen = {session};
    TRY(enter_function(&screen, function));
    while (screen.listings.count) {
        draw(&screen);
        handle(&screen, read_press(session));
    }
    vec_free(&screen.listings);
    return NULL;
}
