#include "cli/console.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "base/text.h"

enum {
    FIRST_DRAWING_MS = 1000,
    REDRAWING_MS = 100
};

#define ERASE_LINE "\r\033[K"

/* The process has one standard error, and so one progress line. */
static struct {
    pthread_mutex_t lock;
    uint64_t next_drawing_ms;
    bool is_drawn, has_ended;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void erase_progress(void)
{
    if (progress.is_drawn)
        fputs(ERASE_LINE, stderr);
    progress.is_drawn = false;
}

static void draw_progress(UNUSED void *context, const char *stage, uint64_t done, uint64_t total)
{
    SCOPED_LOCK(&progress.lock);
    uint64_t now = monotonic_ms();
    if (!progress.next_drawing_ms)
        progress.next_drawing_ms = now + FIRST_DRAWING_MS;
    if (progress.has_ended || now < progress.next_drawing_ms)
        return;
    if (total)
        fprintf(stderr, ERASE_LINE "sear: %s, %" PRIu64 "%%", stage, min_u64(done, total) * 100 / total);
    else
        fprintf(stderr, ERASE_LINE "sear: %s, %" PRIu64 " MB", stage, done / 1000000);
    progress.is_drawn = true;
    progress.next_drawing_ms = now + REDRAWING_MS;
}

void console_end_progress(void)
{
    SCOPED_LOCK(&progress.lock);
    erase_progress();
    progress.has_ended = true;
}

/* Later lines stand under the first, so that a name with a newline in it cannot pass for a message of its own. */
static void print_lines(const char *prefix, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    text_disarm_lines(copy, strlen(copy));
    SCOPED_LOCK(&progress.lock);
    erase_progress();
    for (char *rest = copy; rest; prefix = "")
        fprintf(stderr, "%-6s%s\n", prefix, strsep(&rest, "\n"));
}

void console_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = xvasprintf(format, arguments);
    va_end(arguments);
    print_lines("sear:", message);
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

static void warn(UNUSED void *context, const char *message)
{
    print_lines("sear:", message);
}

const struct notifier *console_notifier(bool quiet)
{
    static const struct notifier plain = {.warn = warn}, with_progress = {.warn = warn, .progress = draw_progress};
    if (quiet)
        return NULL;
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && text_equals(terminal, "dumb")) ? &with_progress : &plain;
}
