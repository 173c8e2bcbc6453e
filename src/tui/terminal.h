/* The terminal as a grid of cells and a source of keys. A process has one at most, used by one thread.
 * It is put back as it was on close, on suspension, and on any signal that ends the process. */
#pragma once

#include "base/error.h"

struct terminal;

/* Whether standard output is a terminal that can show a screen, and keys can be read from it. */
bool terminal_is_available(void);

/* Takes over the screen. A signal that the caller already handles is left to it, and interrupts terminal_read. */
MUST_USE struct error *terminal_open(struct terminal **terminal);
void terminal_close(struct terminal *terminal);
DEFINE_CLEANUP(struct terminal *, terminal_close)

struct area {
    int x, y, width, height;
};

struct area terminal_area(const struct terminal *terminal);

/* A key is a Unicode code point, or one of these. */
enum key {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_F1,
    PRESS_CLICK,
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
    PRESS_RESIZE,  /* also after a suspension: draw again */
    PRESS_TIMEOUT, /* or a signal */
    PRESS_QUIT,    /* Ctrl-C, or the terminal has gone. Every later read says so too, so that all screens end */
};

struct press {
    int key;
    int x, y; /* of the mouse */
};

enum {
    WAIT_FOREVER = -1
};

/* Shows what has been drawn, and waits for a key. */
struct press terminal_read(struct terminal *terminal, int timeout_ms);

/* Has terminal_read call `tend` at least every 100 ms while it waits, whichever screen is open. NULL ends that. */
void terminal_watch(struct terminal *terminal, void (*tend)(void *context), void *context);

/* Makes every read from now on give PRESS_QUIT. */
void terminal_end(struct terminal *terminal);

/* Shows what has been drawn, as before a slow step. */
void terminal_show(struct terminal *terminal);

/* Each one has a form without colour. */
enum style {
    STYLE_PLAIN,
    STYLE_BAR, /* the title and the status line */
    STYLE_HEADING,
    STYLE_SELECTED,
    STYLE_DIM,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_ACCENT, /* addresses, arrows, names of keys */
    STYLE_MATCH,  /* what a search found */
    STYLE_WARNING,
    STYLE_BLOCK_RED, /* coloured backgrounds. Without colour they are all plain */
    STYLE_BLOCK_ORANGE,
    STYLE_BLOCK_YELLOW,
    STYLE_BLOCK_GREEN,
    STYLE_BLOCK_BLUE,
    STYLE_BLOCK_MINT,
    STYLE_BLOCK_INDIGO,
    STYLE_BLOCK_PINK,
    STYLE_BLOCK_GREY,
    STYLE_COUNT,
};

/* Hot from 5%, warm from 0.5%, as in perf. */
enum style style_of_percent(double percent);

bool terminal_has_color(const struct terminal *terminal);

/* Whether it shows more than ASCII. If not, every other character is drawn as '?'. */
bool terminal_has_unicode(const struct terminal *terminal);

void terminal_erase(struct terminal *terminal);

/* Writes along one line, from left to right, and drops what does not fit. */
struct pen {
    struct terminal *terminal;
    int x, y;
    int left, right;  /* it draws where left <= x < right. Lower x to scroll the line sideways */
    bool is_selected; /* every style is drawn as STYLE_SELECTED */
};

/* At the start of that line of the area, counted from 0. */
struct pen pen_at(struct terminal *terminal, struct area area, int line);

/* The same for its first line, which the area loses. */
static inline struct pen pen_take_line(struct terminal *terminal, struct area *area)
{
    struct pen pen = pen_at(terminal, *area, 0);
    area->y++;
    area->height--;
    return pen;
}

/* The text is any bytes. Control characters and malformed UTF-8 are drawn as '?', and a tab as a blank. */
void pen_text(struct pen *pen, enum style style, const char *text);

/* The same, but a text that is cut at the right edge ends in an ellipsis, which is '*' without Unicode. */
void pen_abridged(struct pen *pen, enum style style, const char *text);

void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* Exactly that many cells: the text is cut, or padded on the right. */
void pen_field(struct pen *pen, enum style style, const char *text, int width);

/* Blanks up to the right edge. */
void pen_fill(struct pen *pen, enum style style);

/* The cells that pen_text takes for it. */
int terminal_text_width(const struct terminal *terminal, const char *text);

/* Moves past the first line of a text that is wrapped to that width, and returns it for the caller to free.
 * A word longer than a line is broken between characters. */
char *terminal_take_line(const struct terminal *terminal, const char **text, int width);

/* Warnings sent here, from any thread, wait for the status line. */
const struct notifier *terminal_notifier(struct terminal *terminal);

/* The oldest warning that waits, which the caller frees; or NULL. */
char *terminal_take_warning(struct terminal *terminal);
