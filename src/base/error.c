#include "base/error.h"

#include <string.h>

#define FORMATTED(format)                                                                                              \
    ({                                                                                                                 \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        char *text_ = xvasprintf(format, arguments);                                                                   \
        va_end(arguments);                                                                                             \
        text_;                                                                                                         \
    })

static struct error *error_of(char *message, int number)
{
    struct error *error = xcalloc(1, sizeof *error);
    error->message = message;
    error->number = number;
    return error;
}

struct error *error_new(const char *format, ...)
{
    return error_of(FORMATTED(format), 0);
}

struct error *error_system(int number, const char *format, ...)
{
    char *what = FORMATTED(format);
    char buffer[128];
    char *message = xasprintf("%s: %s", what, strerror_r(number, buffer, sizeof buffer));
    free(what);
    return error_of(message, number);
}

struct error *error_add_context(struct error *error, const char *format, ...)
{
    char *context = FORMATTED(format);
    char *message = xasprintf("%s: %s", context, error->message);
    free(context);
    free(error->message);
    error->message = message;
    return error;
}

struct error *error_set_hint(struct error *error, const char *format, ...)
{
    char *hint = FORMATTED(format);
    free(error->hint);
    error->hint = hint;
    return error;
}

void error_free(struct error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->hint);
    free(error);
}

void notify_warning(const struct notifier *notifier, const char *format, ...)
{
    if (!notifier || !notifier->warn)
        return;
    char *message = FORMATTED(format);
    notifier->warn(notifier->context, message);
    free(message);
}

void notify_progress(const struct notifier *notifier, const char *stage, uint64_t done, uint64_t total)
{
    if (notifier && notifier->progress)
        notifier->progress(notifier->context, stage, done, total);
}
