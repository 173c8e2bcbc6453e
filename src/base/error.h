/* The one way to fail: a function returns NULL on success, or an error that its caller owns.
 * A message says what happened and why, in lower case and without a full stop. A hint is a sentence on what to do. */
#pragma once

#include "base/alloc.h"

struct error {
    char *message;
    char *hint; /* NULL where there is nothing to advise */
    int number; /* the errno behind it, or 0 */
};

NEVER_NULL struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);

/* Appends ": " and the text of an errno value. */
NEVER_NULL struct error *error_system(int number, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "CONTEXT: " before the message. Passes NULL through. */
#define error_wrap(error, ...) IF_FAILED(error_add_context, error, __VA_ARGS__)

/* Sets the hint. Passes NULL through. */
#define error_hint(error, ...) IF_FAILED(error_set_hint, error, __VA_ARGS__)

/* Success costs no call, and static analysis sees that a failure stays one. */
#define IF_FAILED(function, call, ...) IF_FAILED_AS(NUMBERED(cause_, __COUNTER__), function, call, __VA_ARGS__)
#define IF_FAILED_AS(cause, function, call, ...)                                                                       \
    ({                                                                                                                 \
        struct error *cause = (call); /* NOLINT(bugprone-macro-parentheses) */                                         \
        UNLIKELY(cause) ? function(cause, __VA_ARGS__) : NULL;                                                         \
    })
NEVER_NULL struct error *error_add_context(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
NEVER_NULL struct error *error_set_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

void error_free(struct error *error);
DEFINE_CLEANUP(struct error *, error_free)

/* Returns from the calling function if the call fails. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        struct error *failure_ = (call);                                                                               \
        if (UNLIKELY(failure_))                                                                                        \
            return failure_;                                                                                           \
    } while (0)

/* Where code below the command line sends what the user should know, though the work goes on.
 * Either function may be NULL, and either may be called from any thread. */
struct notifier {
    void (*warn)(void *context, const char *message);
    void (*progress)(void *context, const char *stage, uint64_t done, uint64_t total); /* total 0: unknown */
    void *context;
};

/* Both accept a NULL notifier. */
void notify_warning(const struct notifier *notifier, const char *format, ...) PRINTF_LIKE(2, 3);
void notify_progress(const struct notifier *notifier, const char *stage, uint64_t done, uint64_t total);
