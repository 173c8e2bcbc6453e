/* Styles, and text on the grid. */
#include <wchar.h>

#include "base/text.h"
#include "base/utf8.h"
#include "tui/terminal_internal.h"

enum {
    OWN = -1, /* the colour that the terminal has by itself */
    RICH_PALETTE = 256,
    LEAST_MARKED_WIDTH = 4, /* in less, a mark would leave too little of the text */
};

struct look {
    attr_t without_color, with_color;
    short foreground, background;
    short rich_background; /* in xterm's palette, or 0 */
};

static const struct look looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {A_NORMAL, A_NORMAL, OWN, OWN},
    [STYLE_BAR] = {A_REVERSE, A_BOLD, COLOR_WHITE, COLOR_BLUE, 24},
    [STYLE_HEADING] = {A_BOLD, A_BOLD, OWN, OWN},
    [STYLE_SELECTED] = {A_REVERSE, A_REVERSE, OWN, OWN},
    [STYLE_DIM] = {A_DIM, A_DIM, OWN, OWN},
    [STYLE_HOT] = {A_BOLD, A_BOLD, COLOR_RED, OWN},
    [STYLE_WARM] = {A_NORMAL, A_NORMAL, COLOR_GREEN, OWN},
    [STYLE_ACCENT] = {A_NORMAL, A_NORMAL, COLOR_CYAN, OWN},
    [STYLE_MATCH] = {A_BOLD | A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_MAGENTA, 213},
    [STYLE_WARNING] = {A_REVERSE | A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 221},
    [STYLE_BLOCK_RED] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_RED, 203},
    [STYLE_BLOCK_ORANGE] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 215},
    [STYLE_BLOCK_YELLOW] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 222},
    [STYLE_BLOCK_GREEN] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_GREEN, 114},
    [STYLE_BLOCK_BLUE] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_CYAN, 117},
    [STYLE_BLOCK_MINT] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_GREEN, 158},
    [STYLE_BLOCK_INDIGO] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_BLUE, 104},
    [STYLE_BLOCK_PINK] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_MAGENTA, 225},
    [STYLE_BLOCK_GREY] = {A_NORMAL, A_NORMAL, COLOR_BLACK, COLOR_WHITE, 250},
};

void terminal_define_styles(struct terminal *terminal)
{
    const char *refusal = getenv("NO_COLOR");
    terminal->has_color = !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int style = 0; style < STYLE_COUNT; style++) {
        const struct look *look = &looks[style];
        bool is_rich = look->rich_background && COLORS == RICH_PALETTE;
        bool is_colored =
            terminal->has_color && init_pair((short)(style + 1), look->foreground,
                                             (short)(is_rich ? look->rich_background : look->background)) == OK;
        terminal->attributes[style] =
            is_colored ? look->with_color | (attr_t)COLOR_PAIR(style + 1) : look->without_color;
    }
}

enum style style_of_percent(double percent)
{
    return percent >= 5 ? STYLE_HOT : percent >= 0.5 ? STYLE_WARM : STYLE_PLAIN;
}

bool terminal_has_color(const struct terminal *terminal)
{
    return terminal->has_color;
}

bool terminal_has_unicode(const struct terminal *terminal)
{
    return terminal->has_unicode;
}

struct area terminal_area(UNUSED const struct terminal *terminal)
{
    return (struct area){0, 0, getmaxx(stdscr), getmaxy(stdscr)};
}

void terminal_erase(UNUSED struct terminal *terminal)
{
    erase();
}

void terminal_show(UNUSED struct terminal *terminal)
{
    refresh();
}

struct pen pen_at(struct terminal *terminal, struct area area, int line)
{
    return (struct pen){terminal, area.x, area.y + line, area.x, area.x + area.width};
}

struct glyph {
    wchar_t character;
    int width;
};

/* These take no room, but break a line or turn its direction. */
static bool steers_layout(wchar_t character)
{
    return character == 0x61c || (character >= 0x200b && character <= 0x200f) ||
           (character >= 0x2028 && character <= 0x202e) || (character >= 0x2060 && character <= 0x206f);
}

static struct glyph take_glyph(const struct terminal *terminal, const char **text)
{
    static const struct glyph stand_in = {'?', 1};
    const char *start = *text;
    size_t size = utf8_printable_size(start, strnlen(start, 4));
    *text += size ? size : 1;
    if (size == 1 || *start == '\t')
        return (struct glyph){size ? *start : ' ', 1};
    if (!terminal->has_unicode && text_starts_with(start, "…"))
        return (struct glyph){'*', 1};
    wchar_t character;
    if (!size || !terminal->has_unicode || mbrtowc(&character, start, size, &(mbstate_t){0}) != size)
        return stand_in;
    int width = wcwidth(character);
    return width < 0 || steers_layout(character) ? stand_in : (struct glyph){character, width};
}

int terminal_text_width(const struct terminal *terminal, const char *text)
{
    int width = 0;
    while (*text)
        width += take_glyph(terminal, &text).width;
    return width;
}

char *terminal_take_line(const struct terminal *terminal, const char **text, int width)
{
    const char *start = *text, *end = start, *blank = NULL;
    while (*end && *end != '\n') {
        const char *next = end;
        blank = *end == ' ' ? end : blank;
        width -= take_glyph(terminal, &next).width;
        if (width < 0 && end > start) {
            end = blank ? blank : end;
            break;
        }
        end = next;
    }
    *text = end + (*end == ' ' || *end == '\n');
    return xstrndup(start, (size_t)(end - start));
}

static void use_style(const struct pen *pen, enum style style)
{
    attrset((int)pen->terminal->attributes[pen->is_selected ? STYLE_SELECTED : style]);
}

static void blank_until(struct pen *pen, int end)
{
    for (int x = pen->x > pen->left ? pen->x : pen->left; x < end && x < pen->right; x++)
        mvaddch(pen->y, x, ' ');
    pen->x = end > pen->x ? end : pen->x;
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    use_style(pen, style);
    while (*text && pen->x < pen->right) {
        struct glyph glyph = take_glyph(pen->terminal, &text);
        /* An accent joins the cell before it, and half of a wide character is a blank. */
        if (pen->x - !glyph.width >= pen->left && pen->x + glyph.width <= pen->right) {
            mvaddnwstr(pen->y, pen->x, &glyph.character, 1);
            pen->x += glyph.width;
        } else {
            blank_until(pen, pen->x + glyph.width);
        }
    }
}

void pen_abridged(struct pen *pen, enum style style, const char *text)
{
    int room = pen->right - pen->x;
    bool is_marked = room >= LEAST_MARKED_WIDTH && terminal_text_width(pen->terminal, text) > room;
    pen->right -= is_marked;
    pen_text(pen, style, text);
    pen->right += is_marked;
    if (is_marked) {
        pen->x = pen->right - 1;
        pen_text(pen, style, "…");
    }
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_field(struct pen *pen, enum style style, const char *text, int width)
{
    struct pen field = *pen;
    pen->x += width > 0 ? width : 0;
    field.right = pen->x < pen->right ? pen->x : pen->right;
    pen_text(&field, style, text);
    pen_fill(&field, style);
}

void pen_fill(struct pen *pen, enum style style)
{
    use_style(pen, style);
    blank_until(pen, pen->right);
}
