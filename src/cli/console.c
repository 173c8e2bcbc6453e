#include "cli/console.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/vec.h"

enum {
    FIRST_DRAWING_MS = 1000,
    REDRAWING_MS = 100
};

#define ERASE_LINE "\r\033[K"

/* The process has one standard error, and so one progress line and one diversion. */
static struct {
    pthread_mutex_t lock;
    uint64_t next_drawing_ms;
    bool is_drawn, has_ended;

    bool is_holding;
    VEC(char *) held;
    const struct notifier *diversion;
    struct intern_table said_once;
} console = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct output console_output(void)
{
    return output_to(STDOUT_FILENO, "standard output");
}

static void erase_progress(void)
{
    if (console.is_drawn)
        fputs(ERASE_LINE, stderr);
    console.is_drawn = false;
}

static void draw_progress(UNUSED void *context, const char *stage, uint64_t done, uint64_t total)
{
    SCOPED_LOCK(&console.lock);
    uint64_t now = monotonic_ms();
    if (!console.next_drawing_ms)
        console.next_drawing_ms = now + FIRST_DRAWING_MS;
    if (console.has_ended || now < console.next_drawing_ms)
        return;
    if (total)
        fprintf(stderr, ERASE_LINE "sear: %s, %" PRIu64 "%%", stage, min_u64(done, total) * 100 / total);
    else
        fprintf(stderr, ERASE_LINE "sear: %s, %" PRIu64 " MB", stage, done / 1000000);
    console.is_drawn = true;
    console.next_drawing_ms = now + REDRAWING_MS;
}

void console_end_progress(void)
{
    SCOPED_LOCK(&console.lock);
    erase_progress();
    console.has_ended = true;
}

/* Later lines stand under the first, so that a name with a newline in it cannot pass for a message of its own. */
static void print_lines(const char *prefix, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    utf8_disarm_for_terminal(copy, strlen(copy));
    SCOPED_LOCK(&console.lock);
    erase_progress();
    for (char *rest = copy; rest; prefix = "")
        fprintf(stderr, "%-6s%s\n", prefix, strsep(&rest, "\n"));
}

static bool divert(const char *message)
{
    SCOPED_LOCK(&console.lock);
    if (console.is_holding)
        vec_push(&console.held, xstrdup(message));
    else
        notify_warning(console.diversion, "%s", message);
    return console.is_holding || console.diversion;
}

static void warn(UNUSED void *context, const char *message)
{
    if (!divert(message))
        print_lines("sear:", message);
}

static bool is_news(const char *message)
{
    SCOPED_LOCK(&console.lock);
    return intern_is_new(&console.said_once, message, strlen(message));
}

static void warn_once(void *context, const char *message)
{
    if (is_news(message))
        warn(context, message);
}

const struct notifier *console_notifier_once(bool quiet)
{
    static const struct notifier once = {.warn = warn_once};
    return quiet ? NULL : &once;
}

void console_hold(void)
{
    SCOPED_LOCK(&console.lock);
    console.is_holding = true;
}

void console_divert(const struct notifier *notifier)
{
    pthread_mutex_lock(&console.lock);
    console.is_holding = false;
    console.diversion = notifier;
    pthread_mutex_unlock(&console.lock);
    vec_foreach (message, &console.held) {
        warn(NULL, *message);
        free(*message);
    }
    vec_free(&console.held);
}

void console_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = xvasprintf(format, arguments);
    va_end(arguments);
    warn(NULL, message);
}

void console_error(const struct error *error)
{
    print_lines("sear:", error->message);
    if (error->hint)
        print_lines("", error->hint);
}

int console_conclude(struct error *error, int status)
{
    console_end_progress();
    if (error && error->number != EPIPE) {
        console_error(error);
        status = status ? status : EXIT_FAILURE;
    }
    error_free(error);
    return status;
}

bool console_is_dumb(void)
{
    const char *terminal = getenv("TERM");
    return !terminal || text_equals(terminal, "dumb");
}

const struct notifier *console_notifier(bool quiet)
{
    static const struct notifier plain = {.warn = warn}, with_progress = {.warn = warn, .progress = draw_progress};
    if (quiet)
        return NULL;
    return isatty(STDERR_FILENO) && !console_is_dumb() ? &with_progress : &plain;
}
