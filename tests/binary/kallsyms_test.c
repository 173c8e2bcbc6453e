#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "binary/kallsyms.h"

#define KERNEL UINT64_C(0xffffffff81000000)
#define MODULE UINT64_C(0xffff800000001000)

enum {
    COUNT = 20000,
    SIZE = 16
};

/* The module lies below the kernel, as on arm64, and its symbols come backwards. */
static void write_list(FILE *list)
{
    fprintf(list, "%" PRIx64 " T _stext\n", KERNEL);
    for (int i = 0; i < COUNT; i++)
        fprintf(list, "%" PRIx64 " t kernel_%d\n", KERNEL + (uint64_t)i * SIZE, i);
    fprintf(list, "%" PRIx64 " T _etext\n", KERNEL + (uint64_t)COUNT * SIZE);
    for (int i = COUNT; i--;) {
        fprintf(list, "%" PRIx64 " t alias\t[driver]\n", MODULE + (uint64_t)i * SIZE);
        fprintf(list, "%" PRIx64 " t driver_%d\t[driver]%s", MODULE + (uint64_t)i * SIZE, i, i ? "\n" : "");
    }
}

TEST(every_line_of_a_long_list_is_found_under_its_last_name)
{
    char path[] = "/tmp/sear-kallsyms-XXXXXX";
    FILE *list = fdopen(mkstemp(path), "w");
    write_list(list);
    assert_int_equal(fclose(list) || unsetenv("HOME") || unsetenv("XDG_CACHE_HOME"), 0);
    CLEANUP(kallsyms_closep) struct kallsyms *kallsyms = NULL;
    assert_succeeds(kallsyms_open(path, &kallsyms));
    assert_int_equal(remove(path), 0);

    assert_int_equal(kallsyms_landmarks(kallsyms)->stext, KERNEL);
    assert_int_equal(kallsyms_landmarks(kallsyms)->etext, KERNEL + (uint64_t)COUNT * SIZE);
    for (int i = 0; i < COUNT; i++) {
        AUTO_FREE char *in_kernel = xasprintf("kernel_%d", i);
        AUTO_FREE char *in_module = xasprintf("driver_%d", i);
        struct symbol symbol;
        assert_true(kallsyms_find(kallsyms, false, KERNEL + (uint64_t)i * SIZE, &symbol));
        assert_string_equal(symbol.name, in_kernel);
        assert_true(kallsyms_find_in_module(kallsyms, "[driver]", MODULE, MODULE + (uint64_t)i * SIZE, &symbol));
        assert_string_equal(symbol.name, in_module);
    }
}

RUN_TESTS(cmocka_unit_test(every_line_of_a_long_list_is_found_under_its_last_name))
