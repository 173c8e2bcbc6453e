/* Waiting for a key, and for the signals that concern the screen. */
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "tui/signal_guard.h"
#include "tui/terminal_internal.h"

enum {
    NO_KEY = -1,
    TENDING_MS = 50,
    CONTROL_C = 3,
    CONTROL_H = 8,
    CONTROL_L = 12,
};

static struct press read_mouse(void)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return (struct press){NO_KEY};
    int key = event.bstate & BUTTON1_PRESSED   ? PRESS_CLICK
              : event.bstate & BUTTON4_PRESSED ? PRESS_WHEEL_UP
              : event.bstate & BUTTON5_PRESSED ? PRESS_WHEEL_DOWN
                                               : NO_KEY;
    return (struct press){key, event.x, event.y};
}

static int translate_function_key(int code)
{
    static const struct {
        int code, key;
    } keys[] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},   {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},       {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_F(1), PRESS_F1},       {KEY_ENTER, PRESS_ENTER},   {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_RESIZE, PRESS_RESIZE},
    };
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (keys[i].code == code)
            return keys[i].key;
    return NO_KEY;
}

static int translate_character(int character)
{
    switch (character) {
    case CONTROL_C:
        return PRESS_QUIT;
    case CONTROL_H:
        return PRESS_BACKSPACE;
    case CONTROL_L:
        clearok(curscr, true);
        return PRESS_RESIZE;
    case '\r':
        return PRESS_ENTER;
    default:
        return character;
    }
}

/* Does not wait, and passes over keys that have no name here. */
static struct press take_key(void)
{
    struct press press = {NO_KEY};
    wint_t code;
    for (int kind; press.key == NO_KEY && (kind = get_wch(&code)) != ERR;) {
        if (kind == OK)
            press.key = translate_character((int)code);
        else if (code == KEY_MOUSE)
            press = read_mouse();
        else
            press.key = translate_function_key((int)code);
    }
    return press;
}

/* Whether there were any. */
static bool act_on_signals(const struct terminal *terminal)
{
    bool has_acted = false;
    for (uint8_t number; read(terminal->notices, &number, 1) == 1; has_acted = true) {
        if (number == SIGTSTP) {
            endwin();
            signal_guard_suspend();
        } else if (number == SIGCONT) {
            reset_prog_mode();
        }
    }
    struct winsize size;
    if (has_acted && ioctl(fileno(terminal->out), TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    if (has_acted)
        clearok(curscr, true);
    return has_acted;
}

static struct press wait_for_key(const struct terminal *terminal, int timeout_ms)
{
    uint64_t deadline = monotonic_ms() + (uint64_t)timeout_ms;
    for (;;) {
        if (act_on_signals(terminal))
            return (struct press){PRESS_RESIZE};
        struct press press = take_key();
        if (press.key != NO_KEY)
            return press;
        struct pollfd sources[] = {{fileno(terminal->in), POLLIN}, {terminal->notices, POLLIN}};
        int left_ms = timeout_ms < 0 ? WAIT_FOREVER : (int)(deadline - min_u64(deadline, monotonic_ms()));
        if (poll(sources, ARRAY_SIZE(sources), left_ms) <= 0)
            return (struct press){act_on_signals(terminal) ? PRESS_RESIZE : PRESS_TIMEOUT};
        if (sources[0].revents & (POLLHUP | POLLERR | POLLNVAL))
            return (struct press){PRESS_QUIT};
    }
}

static struct press wait_and_tend(const struct terminal *terminal, int timeout_ms)
{
    uint64_t deadline = timeout_ms < 0 ? UINT64_MAX : monotonic_ms() + (uint64_t)timeout_ms;
    for (;;) {
        terminal->tend(terminal->tend_context);
        if (terminal->has_quit)
            return (struct press){PRESS_QUIT};
        uint64_t now = monotonic_ms(), slice = min_u64(deadline - min_u64(deadline, now), TENDING_MS);
        struct press press = wait_for_key(terminal, (int)slice);
        bool was_interrupted = monotonic_ms() < now + slice;
        if (press.key != PRESS_TIMEOUT || was_interrupted || now + slice >= deadline)
            return press;
    }
}

struct press terminal_read(struct terminal *terminal, int timeout_ms)
{
    if (terminal->has_quit)
        return (struct press){PRESS_QUIT};
    terminal_show(terminal);
    struct press press = (terminal->tend ? wait_and_tend : wait_for_key)(terminal, timeout_ms);
    terminal->has_quit = press.key == PRESS_QUIT;
    return press;
}

void terminal_watch(struct terminal *terminal, void (*tend)(void *context), void *context)
{
    terminal->tend = tend;
    terminal->tend_context = context;
}

void terminal_end(struct terminal *terminal)
{
    terminal->has_quit = true;
}
