/* Taking the terminal over and giving it back. */
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

#include "base/output.h"
#include "base/parallel.h"
#include "base/text.h"
#include "tui/signal_guard.h"
#include "tui/terminal_internal.h"

/* It comes last, because it makes macros of common words. */
#include <term.h>

#define CONTROLLING_TERMINAL "/dev/tty"
#define MOUSE_OFF "\033[?1006l\033[?1000l"
#define STDIO_HINT "Use --stdio for plain text."

enum {
    ESCAPE_DELAY_MS = 25,
    MOST_WARNINGS = 100,
};

/* The standard stream if it is a terminal. It is not where a recording comes through a pipe. */
static FILE *open_stream(int standard, const char *mode)
{
    int fd = isatty(standard) ? fcntl(standard, F_DUPFD_CLOEXEC, 0) : open(CONTROLLING_TERMINAL, O_RDWR | O_CLOEXEC);
    return fd < 0 ? NULL : fdopen(fd, mode);
}

/* NULL if the terminal lacks it. */
static const char *capability(const char *name)
{
    const char *sequence = tigetstr(name);
    return (intptr_t)sequence == -1 ? NULL : sequence;
}

static bool is_known_type(int fd)
{
    int status;
    if (setupterm(NULL, fd, &status) != OK)
        return false;
    bool can_move = capability("cup");
    del_curterm(cur_term);
    return can_move;
}

bool terminal_is_available(void)
{
    FILE *in = isatty(STDOUT_FILENO) ? open_stream(STDIN_FILENO, "r") : NULL;
    if (in)
        fclose(in);
    return in && is_known_type(STDOUT_FILENO);
}

static void keep_warning(void *context, const char *message)
{
    struct terminal *terminal = context;
    SCOPED_LOCK(&terminal->lock);
    if (terminal->warnings.count < MOST_WARNINGS)
        vec_push(&terminal->warnings, xstrdup(message));
}

/* What endwin would send, for a signal handler, which cannot call it. */
static void prepare_last_words(void)
{
    static const char *const names[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
    CLEANUP(output_free) struct output words = {0};
    output_text(&words, has_mouse() ? MOUSE_OFF : "");
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *sequence = capability(names[i]);
        /* A delay, such as "$<2>", may end it. */
        if (sequence)
            output_bytes(&words, sequence, strcspn(sequence, "$"));
    }
    signal_guard_set_sequence(output_string(&words));
}

/* Ctrl-C becomes a key, so that every screen ends in good order. */
static void set_modes(const struct terminal *terminal)
{
    cbreak();
    noecho();
    struct termios modes;
    if (tcgetattr(fileno(terminal->out), &modes) == 0) {
        modes.c_cc[VINTR] = _POSIX_VDISABLE;
        tcsetattr(fileno(terminal->out), TCSANOW, &modes);
        def_prog_mode();
    }
    nodelay(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    prepare_last_words();
    keypad(stdscr, true);
    curs_set(0);
}

struct error *terminal_open(struct terminal **result)
{
    CLEANUP(terminal_closep) struct terminal *terminal = xmalloc(sizeof *terminal);
    *terminal = (struct terminal){
        .in = open_stream(STDIN_FILENO, "r"),
        .out = open_stream(STDOUT_FILENO, "w"),
        .notices = -1,
        .notifier = {.warn = keep_warning, .context = terminal},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    struct termios modes;
    if (!terminal->in || !terminal->out || tcgetattr(fileno(terminal->out), &modes) != 0)
        return error_hint(error_new("cannot show a screen: there is no terminal"), STDIO_HINT);
    if (!is_known_type(fileno(terminal->out)))
        return error_hint(error_new("cannot show a screen: TERM names no terminal that can move its cursor"),
                          "Set TERM, to xterm for one. " STDIO_HINT);

    /* This comes first, because ncurses takes the signals that nobody has. */
    TRY(signal_guard_start(fileno(terminal->out), &modes, &terminal->notices));
    setlocale(LC_CTYPE, "");
    terminal->has_unicode = text_equals(nl_langinfo(CODESET), "UTF-8");
    terminal->screen = newterm(NULL, terminal->out, terminal->in);
    if (!terminal->screen)
        return error_hint(error_new("cannot show a screen on this terminal"), STDIO_HINT);
    set_modes(terminal);
    terminal_define_styles(terminal);
    *result = TAKE(terminal);
    return NULL;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->screen) {
        endwin();
        delscreen(terminal->screen);
    }
    if (terminal->notices >= 0)
        signal_guard_stop();
    setlocale(LC_CTYPE, "C");
    if (terminal->in)
        fclose(terminal->in);
    if (terminal->out)
        fclose(terminal->out);
    vec_foreach (warning, &terminal->warnings)
        free(*warning);
    vec_free(&terminal->warnings);
    free(terminal);
}

const struct notifier *terminal_notifier(struct terminal *terminal)
{
    return &terminal->notifier;
}

char *terminal_take_warning(struct terminal *terminal)
{
    SCOPED_LOCK(&terminal->lock);
    if (!terminal->warnings.count)
        return NULL;
    char **warnings = terminal->warnings.items, *oldest = warnings[0];
    memmove((void *)warnings, (void *)(warnings + 1), --terminal->warnings.count * sizeof *warnings);
    return oldest;
}
