/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(UNUSED void **state)

/* The main function of a test file: `RUN_TESTS(cmocka_unit_test(a), cmocka_unit_test(b))`. */
#define RUN_TESTS(...)                                                                                                 \
    int main(void)                                                                                                     \
    {                                                                                                                  \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                               \
        return cmocka_run_group_tests(tests, NULL, NULL);                                                              \
    }

#define assert_succeeds(call)                                                                                          \
    do {                                                                                                               \
        struct error *failure = (call);                                                                                \
        if (failure)                                                                                                   \
            fail_msg("%s", failure->message);                                                                          \
    } while (0)

#define assert_fails_with(call, text)                                                                                  \
    do {                                                                                                               \
        struct error *failure = (call);                                                                                \
        if (!failure || !strstr(failure->message, text))                                                               \
            fail_msg("expected an error about '%s', got '%s'", text, failure ? failure->message : "success");          \
        error_free(failure);                                                                                           \
    } while (0)
