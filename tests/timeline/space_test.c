#include "base/hash.h"
#include "timeline/space.h"
#include "unit.h"

enum {
    ADDRESSES = 200,
    STEPS = 300
};

/* The model is one file offset for each address, 0 where nothing is mapped. */
TEST(every_earlier_space_keeps_its_mappings_while_later_ones_overlap_them)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const struct space *spaces[STEPS] = {NULL};
    AUTO_FREE uint64_t(*offsets)[ADDRESSES] = xcalloc(STEPS, sizeof *offsets);
    for (uint64_t step = 1; step < STEPS; step++) {
        uint64_t start = hash_u64(step) % ADDRESSES, end = min_u64(start + hash_u64(~step) % 30, ADDRESSES);
        bool unmaps = step % 5 == 0;
        struct mapping mapping = {start, end, step * 1000};
        spaces[step] =
            unmaps ? space_unmap(&arena, spaces[step - 1], start, end) : space_map(&arena, spaces[step - 1], &mapping);
        memcpy(offsets[step], offsets[step - 1], sizeof *offsets);
        for (uint64_t address = start; address < end; address++)
            offsets[step][address] = unmaps ? 0 : step * 1000 + address - start;
    }
    for (size_t step = 0; step < STEPS; step++) {
        for (uint64_t address = 0; address < ADDRESSES; address++) {
            const struct mapping *found = space_find(spaces[step], address);
            assert_int_equal(found ? mapping_offset(found, address) : 0, offsets[step][address]);
        }
    }
}

TEST(widest_code_is_executable_and_follows_what_covers_it)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const struct space *space = space_map(&arena, NULL, &(struct mapping){1000, 9000});
    assert_null(space_widest_code(space));
    space = space_map(&arena, space, &(struct mapping){100, 200, .is_executable = true});
    space = space_map(&arena, space, &(struct mapping){300, 450, .is_executable = true});
    assert_int_equal(space_widest_code(space)->start, 300);
    space = space_map(&arena, space, &(struct mapping){360, 370});
    assert_int_equal(space_widest_code(space)->start, 100);
}

RUN_TESTS(cmocka_unit_test(widest_code_is_executable_and_follows_what_covers_it),
          cmocka_unit_test(every_earlier_space_keeps_its_mappings_while_later_ones_overlap_them))
