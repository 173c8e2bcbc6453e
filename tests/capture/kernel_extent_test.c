#include "unit.h"

#include "binary/running_kernel.h"
#include "capture/scribe/kernel_extent.h"

TEST(the_extent_is_the_one_that_the_whole_list_of_symbols_gives)
{
    if (!running_kernel_shows_addresses())
        skip();
    assert_int_equal(setenv("XDG_CACHE_HOME", "/dev/null", true), 0);
    struct running_kernel listed, found = kernel_find_extent();
    kernel_describe_running(&listed);
    assert_string_equal(found.start_symbol, listed.start_symbol);
    assert_int_equal(found.text_start, listed.text_start);
    assert_int_equal(found.text_end, listed.text_end);
}

RUN_TESTS(cmocka_unit_test(the_extent_is_the_one_that_the_whole_list_of_symbols_gives))
