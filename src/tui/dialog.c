#include "tui/dialog.h"

#include <limits.h>
#include <wchar.h>

#include "base/vec.h"
#include "tui/list.h"

#define HELP_REMINDER " ? help "

enum {
    CONTROL_U = 21,
    BOX_MARGIN = 2, /* the border and a blank */
    TEXT_WIDTH = 72,
};

static int lesser(int a, int b)
{
    return a < b ? a : b;
}

static int wider(const struct terminal *terminal, int width, const char *text)
{
    return (int)max_u64((uint64_t)width, (uint64_t)terminal_text_width(terminal, text));
}

struct area frame_draw(struct terminal *terminal, const char *title)
{
    struct area area = terminal_area(terminal);
    terminal_erase(terminal);
    struct pen pen = pen_at(terminal, area, 0);
    pen_field(&pen, STYLE_BAR, title, area.width);
    return (struct area){0, 1, area.width, area.height - lesser(area.height, 2)};
}

static struct pen last_line(struct terminal *terminal)
{
    struct area area = terminal_area(terminal);
    return pen_at(terminal, area, area.height - 1);
}

void status_draw(struct terminal *terminal, enum style style, const char *text)
{
    struct pen pen = last_line(terminal);
    pen.right -= (int)strlen(HELP_REMINDER);
    pen_abridged(&pen, style, text);
    pen_fill(&pen, style);
    pen.right += (int)strlen(HELP_REMINDER);
    pen_text(&pen, style, HELP_REMINDER);
}

void prompt_draw(const struct prompt *prompt, struct terminal *terminal)
{
    struct pen pen = last_line(terminal);
    int width = terminal_text_width(terminal, prompt->label) + terminal_text_width(terminal, prompt->text) + 1;
    pen.x = lesser(0, pen.right - width);
    pen_text(&pen, STYLE_HEADING, prompt->label);
    pen_text(&pen, STYLE_PLAIN, prompt->text);
    pen_text(&pen, STYLE_SELECTED, " ");
    pen_fill(&pen, STYLE_PLAIN);
}

static enum prompt_outcome append_key(struct prompt *prompt, size_t length, int key)
{
    char bytes[MB_LEN_MAX];
    size_t size = key < ' ' || key >= PRESS_UP ? SIZE_MAX : wcrtomb(bytes, (wchar_t)key, &(mbstate_t){0});
    if (size >= sizeof prompt->text - length)
        return PROMPT_UNCHANGED;
    memcpy(prompt->text + length, bytes, size);
    prompt->text[length + size] = '\0';
    return PROMPT_CHANGED;
}

enum prompt_outcome prompt_handle(struct prompt *prompt, struct press press)
{
    size_t length = strlen(prompt->text);
    switch (press.key) {
    case PRESS_ENTER:
        return PROMPT_ACCEPTED;
    case PRESS_ESCAPE:
    case PRESS_QUIT:
        return PROMPT_CANCELLED;
    case CONTROL_U:
        prompt->text[0] = '\0';
        return PROMPT_CHANGED;
    case PRESS_BACKSPACE:
        while (length && (prompt->text[--length] & 0xc0) == 0x80)
            continue;
        prompt->text[length] = '\0';
        return PROMPT_CHANGED;
    default:
        return append_key(prompt, length, press.key);
    }
}

bool prompt_run(struct prompt *prompt, struct terminal *terminal, struct backdrop backdrop)
{
    for (;;) {
        backdrop.draw(backdrop.context);
        prompt_draw(prompt, terminal);
        enum prompt_outcome outcome = prompt_handle(prompt, terminal_read(terminal, WAIT_FOREVER));
        if (outcome == PROMPT_ACCEPTED || outcome == PROMPT_CANCELLED)
            return outcome == PROMPT_ACCEPTED;
    }
}

/* A list in a border, in the middle of the screen. */
struct box {
    struct terminal *terminal;
    struct backdrop backdrop;
    const char *title;
    int width; /* that its rows want */
    struct list list;
    list_row_drawer *draw_row;
    void *context;
};

static void draw_rule(struct pen pen, const char *first, const char *label, const char *last)
{
    const char *dash = terminal_has_unicode(pen.terminal) ? "─" : "-";
    pen_printf(&pen, STYLE_ACCENT, "%s%s", first, dash);
    pen.right--;
    if (*label)
        pen_printf(&pen, STYLE_HEADING, " %s ", label);
    while (pen.x < pen.right)
        pen_text(&pen, STYLE_ACCENT, dash);
    pen.x = pen.right++;
    pen_text(&pen, STYLE_ACCENT, last);
}

static void draw_box(struct box *box)
{
    struct terminal *terminal = box->terminal;
    bool is_fine = terminal_has_unicode(terminal);
    struct area screen = terminal_area(terminal);
    int width = lesser(wider(terminal, box->width - 2, box->title) + 2 + 2 * BOX_MARGIN, screen.width);
    int height = (int)min_u64(box->list.count + 2, (uint64_t)screen.height);
    struct area outer = {(screen.width - width) / 2, (screen.height - height) / 2, width, height};

    box->backdrop.draw(box->backdrop.context);
    for (int line = 1; line < height - 1; line++) {
        struct pen pen = pen_at(terminal, outer, line);
        pen_field(&pen, STYLE_ACCENT, is_fine ? "│" : "|", width - 1);
        pen_text(&pen, STYLE_ACCENT, is_fine ? "│" : "|");
    }
    struct area inner = {outer.x + BOX_MARGIN, outer.y + 1, width - 2 * BOX_MARGIN, height - 2};
    list_draw(&box->list, terminal, inner, box->draw_row, box->context);
    bool has_more = box->list.top + (size_t)inner.height < box->list.count;
    draw_rule(pen_at(terminal, outer, 0), is_fine ? "┌" : "+", box->title, is_fine ? "┐" : "+");
    draw_rule(pen_at(terminal, outer, height - 1), is_fine ? "└" : "+", has_more ? "Down shows more" : "",
              is_fine ? "┘" : "+");
}

/* Returns the first key that is not the list's. Without a cursor, the arrows scroll at once. */
static int run_box(struct box *box, bool has_cursor)
{
    for (;;) {
        draw_box(box);
        struct press press = terminal_read(box->terminal, WAIT_FOREVER);
        if (!has_cursor)
            box->list.selected = box->list.top + (press.key == PRESS_DOWN ? (size_t)box->list.area.height - 1 : 0);
        bool is_for_list = has_cursor || press.key != PRESS_CLICK;
        if (press.key != PRESS_RESIZE && press.key != PRESS_TIMEOUT &&
            !(is_for_list && list_handle(&box->list, &press)))
            return press.key;
    }
}

static void draw_item(void *items, size_t row, struct pen *pen)
{
    pen_text(pen, STYLE_PLAIN, ((const char *const *)items)[row]);
}

bool menu_run(struct terminal *terminal, struct backdrop backdrop, const char *title, const char *const *items,
              size_t count, size_t *choice)
{
    struct box box = {terminal, backdrop, title, 0, {count, *choice}, draw_item, (void *)items};
    for (size_t i = 0; i < count; i++)
        box.width = wider(terminal, box.width, items[i]);
    int key = run_box(&box, true);
    if (!count || (key != PRESS_ENTER && key != PRESS_RIGHT))
        return false;
    *choice = box.list.selected;
    return true;
}

struct help {
    const struct key_help *keys;
    int keys_width;
};

static void draw_key(void *context, size_t row, struct pen *pen)
{
    const struct help *help = context;
    pen->is_selected = false;
    pen_field(pen, STYLE_ACCENT, help->keys[row].keys, help->keys_width);
    pen_text(pen, STYLE_PLAIN, help->keys[row].meaning);
}

void help_run(struct terminal *terminal, struct backdrop backdrop, const char *title, const struct key_help *keys)
{
    struct help help = {keys};
    struct box box = {terminal, backdrop, title, .draw_row = draw_key, .context = &help};
    for (; keys[box.list.count].keys; box.list.count++) {
        help.keys_width = wider(terminal, help.keys_width, keys[box.list.count].keys);
        box.width = wider(terminal, box.width, keys[box.list.count].meaning);
    }
    help.keys_width += 2;
    box.width += help.keys_width;
    run_box(&box, false);
}

static void draw_line(void *lines, size_t row, struct pen *pen)
{
    pen->is_selected = false;
    draw_item(lines, row, pen);
}

void text_run(struct terminal *terminal, struct backdrop backdrop, const char *title, const char *text)
{
    int room = lesser(TEXT_WIDTH, terminal_area(terminal).width - 2 * BOX_MARGIN);
    AUTO_VEC VEC(char *) lines = {0};
    struct box box = {terminal, backdrop, title, .draw_row = draw_line};
    while (*text) {
        vec_push(&lines, terminal_take_line(terminal, &text, room));
        box.width = wider(terminal, box.width, *vec_last(&lines));
    }
    box.list.count = lines.count;
    box.context = (void *)lines.items;
    run_box(&box, false);
    vec_foreach (line, &lines)
        free(*line);
}

void error_run(struct terminal *terminal, struct backdrop backdrop, struct error *error)
{
    if (!error)
        return;
    AUTO_FREE char *text = error->hint ? xasprintf("%s\n\n%s", error->message, error->hint) : xstrdup(error->message);
    error_free(error);
    text_run(terminal, backdrop, "Error", text);
}
