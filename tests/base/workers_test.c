/* What joins the work of several threads gives the answer that one thread would. */
#include "base/decimal.h"
#include "base/hash.h"
#include "base/intern_join.h"
#include "base/parallel_sort.h"
#include "base/shared_set.h"
#include "base/twins.h"
#include "unit.h"

enum {
    COUNT = 40000,
    DISTINCT = 9973,
    WORKERS = 7
};

/* Few hashes for many values, so that the comparison has to tell them apart. */
static uint64_t hash_remainder(UNUSED void *context, size_t item)
{
    return hash_u64(item % DISTINCT / 4);
}

static bool have_same_remainder(UNUSED void *context, size_t first, size_t later)
{
    return first % DISTINCT == later % DISTINCT;
}

static void follow_in_order(void *context, size_t first, size_t later)
{
    size_t *steps = context;
    steps[first] += later == first + (steps[first] + 1) * DISTINCT;
}

static void each_twin_is_merged_into_the_first_in_order(UNUSED void **state)
{
    AUTO_FREE size_t *steps = xcalloc(DISTINCT, sizeof *steps);
    AUTO_FREE uint32_t *firsts =
        twins_find(WORKERS, &(struct twin_search){COUNT, hash_remainder, have_same_remainder, follow_in_order, steps});
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(firsts[i], i % DISTINCT);
    for (size_t i = 0; i < DISTINCT; i++)
        assert_int_equal(steps[i], (COUNT - 1 - i) / DISTINCT);
}

static void joined_tables_number_values_as_one_table_would(UNUSED void **state)
{
    struct intern_table one = {0}, parts[3] = {0};
    AUTO_VEC VEC(uint32_t) expected = {0};
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t value = hash_u64(i) % DISTINCT;
        struct intern_table *part = &parts[i * ARRAY_SIZE(parts) / COUNT];
        uint32_t number = intern(&one, &value, sizeof value);
        size_t known = part->values.count;
        if (intern(part, &value, sizeof value) == known)
            vec_push(&expected, number);
    }
    AUTO_FREE uint32_t *numbers = intern_join(WORKERS, (struct intern_table *[]){parts, parts + 1, parts + 2}, 3);
    assert_memory_equal(numbers, expected.items, expected.count * sizeof *numbers);
    assert_int_equal(parts->values.count, one.values.count);
    for (size_t i = 0; i < one.values.count; i++)
        assert_memory_equal(parts->values.items[i].bytes, one.values.items[i].bytes, sizeof(uint64_t));
    intern_free(&one);
    intern_free(parts);
}

static int later_first(UNUSED const void *context, const void *first, const void *second)
{
    return compare_u64((uintptr_t)second, (uintptr_t)first);
}

static void items_are_sorted_by_key_and_then_by_the_tie_breaker(UNUSED void **state)
{
    static const char values[COUNT];
    AUTO_FREE struct sort_item *items = xcalloc(COUNT, sizeof *items);
    const size_t counts[] = {0, 100, COUNT}, key_counts[] = {1, 50, SIZE_MAX};
    for (size_t trial = 0; trial < ARRAY_SIZE(counts) * ARRAY_SIZE(key_counts); trial++) {
        size_t count = counts[trial % ARRAY_SIZE(counts)], keys = key_counts[trial / ARRAY_SIZE(counts)];
        for (size_t i = 0; i < count; i++)
            items[i] = (struct sort_item){hash_u64(i) % keys, values + i};
        parallel_sort(WORKERS, items, count, later_first, NULL);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(items[i].key, hash_u64((size_t)((const char *)items[i].value - values)) % keys);
        for (const struct sort_item *item = items + 1; item < items + count; item++)
            assert_true(item[-1].key < item->key || (item[-1].key == item->key && item[-1].value > item->value));
    }
}

struct gathering {
    struct shared_set set;
    atomic_uint made;
    uint64_t numbers[COUNT];
    const uint64_t *objects[COUNT];
};

static bool is_same_number(const void *object, const void *wanted)
{
    return memcmp(object, wanted, sizeof(uint64_t)) == 0;
}

static const void *make_number(void *context, const void *wanted)
{
    struct gathering *gathering = context;
    return memcpy(&gathering->numbers[gathering->made++], wanted, sizeof(uint64_t));
}

static void gather(void *context, UNUSED unsigned worker, size_t first, size_t end)
{
    struct gathering *gathering = context;
    for (size_t i = first; i < end; i++) {
        uint64_t wanted = i % DISTINCT;
        gathering->objects[i] =
            shared_set_intern(&gathering->set, &(struct set_query){hash_remainder(NULL, i), is_same_number, make_number,
                                                                   &wanted, context});
    }
}

static void a_shared_set_makes_each_object_once(UNUSED void **state)
{
    AUTO_FREE struct gathering *gathering = xcalloc(1, sizeof *gathering);
    shared_set_init(&gathering->set);
    parallel_ranges(WORKERS, COUNT, gather, gathering);
    assert_int_equal(gathering->made, DISTINCT);
    for (size_t i = 0; i < COUNT; i++) {
        assert_ptr_equal(gathering->objects[i], gathering->objects[i % DISTINCT]);
        assert_int_equal(*gathering->objects[i], i % DISTINCT);
    }
    shared_set_free(&gathering->set);
}

static void decimals_are_those_of_printf(UNUSED void **state)
{
    const double odd[] = {-0.0, -1.005, 1e18, 99.995, 9.9999};
    for (size_t i = 0; i < COUNT; i++) {
        double value = i < ARRAY_SIZE(odd) ? odd[i] : (double)i / 4000;
        int width = (int)(i % 8), decimals = 1 + (int)(i % 3);
        CLEANUP(output_free) struct output out = {0};
        decimal_write(&out, value, width, decimals);
        AUTO_FREE char *expected = xasprintf("%*.*f", width, decimals, value);
        assert_string_equal(output_string(&out), expected);
    }
}

RUN_TESTS(cmocka_unit_test(each_twin_is_merged_into_the_first_in_order),
          cmocka_unit_test(joined_tables_number_values_as_one_table_would),
          cmocka_unit_test(items_are_sorted_by_key_and_then_by_the_tie_breaker),
          cmocka_unit_test(a_shared_set_makes_each_object_once), cmocka_unit_test(decimals_are_those_of_printf))
