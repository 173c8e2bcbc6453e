#include "unit.h"

#include "base/hash.h"
#include "binary/address_guide.h"

enum {
    COUNT = 200
};

static struct address_guide guide_for(const uint64_t *addresses)
{
    struct address_guide guide;
    address_guide_start(&guide, COUNT, addresses[0], addresses[COUNT - 1]);
    for (size_t i = 0; i < COUNT; i++)
        address_guide_add(&guide, addresses[i]);
    return guide;
}

TEST(a_range_leaves_out_only_items_on_the_right_sides)
{
    uint64_t addresses[COUNT] = {100};
    for (size_t i = 1; i < COUNT; i++)
        addresses[i] = addresses[i - 1] + hash_u64(i) % (i % 50 ? 4 : 400);
    CLEANUP(address_guide_free) struct address_guide guide = guide_for(addresses);
    for (uint64_t address = 0; address < 2 * addresses[COUNT - 1]; address++) {
        struct item_range range = address_guide_range(&guide, address);
        assert_in_range(range.high - range.low, 0, COUNT / 4);
        assert_true(!range.low || addresses[range.low - 1] < address);
        assert_true(range.high == COUNT || addresses[range.high] > address);
    }
}

TEST(addresses_in_no_order_give_ranges_within_the_list)
{
    uint64_t addresses[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        addresses[i] = hash_u64(i) >> i % 64;
    CLEANUP(address_guide_free) struct address_guide guide = guide_for(addresses);
    for (size_t i = 0; i < COUNT; i++) {
        struct item_range range = address_guide_range(&guide, addresses[i]);
        assert_in_range(range.high, range.low, COUNT);
    }
}

RUN_TESTS(cmocka_unit_test(a_range_leaves_out_only_items_on_the_right_sides),
          cmocka_unit_test(addresses_in_no_order_give_ranges_within_the_list))
