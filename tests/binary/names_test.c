#include "unit.h"

#include <sys/stat.h>

#include "binary/demangle.h"
#include "binary/locate.h"
#include "binary/symbol_table.h"

static void assert_demangles(const char *mangled, const char *expected)
{
    AUTO_FREE char *name = demangle(mangled);
    assert_non_null(name);
    assert_string_equal(name, expected);
}

TEST(each_language_is_demangled)
{
    assert_demangles("_Z3fibi.cold", "fib(int) [clone .cold]");
    assert_demangles("_Znam@plt", "operator new[](unsigned long)@plt");
    assert_demangles("_ZN1r4main17h086b0cfd890a8ea9E", "r::main");
    assert_demangles("_RNvCs1234_7mycrate3foo", "mycrate::foo");
    assert_demangles("_D4test3fooFiZv", "test.foo(int)");
    assert_null(demangle("main"));
}

static const char *name_at(struct symbol_table *table, uint64_t address)
{
    struct symbol symbol;
    return symbol_table_find(table, address, &symbol, NULL) ? symbol.name : "";
}

TEST(aliases_are_chosen_as_by_perf_and_gaps_stay_unnamed)
{
    CLEANUP(symbol_table_free) struct symbol_table table = {0};
    vec_push(&table.entries, (struct symbol_entry){0x9010, "inner", 8, BINDING_LOCAL});
    vec_push(&table.entries, (struct symbol_entry){0x9000, "__libc_malloc", 64, BINDING_GLOBAL});
    vec_push(&table.entries, (struct symbol_entry){0x9000, "malloc", 64, BINDING_GLOBAL});
    vec_push(&table.entries, (struct symbol_entry){0x9000, "weak_malloc", 64, BINDING_WEAK});
    symbol_table_sort(&table);
    assert_string_equal(name_at(&table, 0x9010), "inner");
    assert_string_equal(name_at(&table, 0x9018), "malloc");
    assert_string_equal(name_at(&table, 0x9040), "");
}

static enum absence locate(struct binary_identity identity)
{
    const struct search_options options = {.buildid_dir = "/dev/null"};
    enum absence why;
    binary_close(binary_locate(&options, &identity, &why));
    return why;
}

TEST(file_of_another_identity_is_refused)
{
    const char *path = "/proc/self/exe";
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(locate((struct binary_identity){path, .inode = status.st_ino}), ABSENCE_NONE);
    assert_int_equal(locate((struct binary_identity){path, .inode = status.st_ino + 1}), ABSENCE_DIFFERENT_FILE);
    assert_int_equal(locate((struct binary_identity){path, build_id_from("other", 5)}), ABSENCE_DIFFERENT_FILE);
}

RUN_TESTS(cmocka_unit_test(each_language_is_demangled),
          cmocka_unit_test(aliases_are_chosen_as_by_perf_and_gaps_stay_unnamed),
          cmocka_unit_test(file_of_another_identity_is_refused))
