#include "runtime/jit_table.h"

#include "base/output.h"
#include "runtime/jit_index.h"
#include "unit.h"

static void put(struct output *out, uint64_t value, size_t size)
{
    value = htole64(value);
    output_bytes(out, &value, size);
}

static void put_words(struct output *out, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(out, words[i], sizeof *words);
}

#define PAIR(first, second) ((uint64_t)(second) << 32 | (first))

/* "f" with line 7 at 0x1000 from time 10, and at 0x2000 from time 20. */
static struct output small_dump(void)
{
    const uint64_t header[] = {PAIR(0x4a695444, 1), PAIR(40, 62), PAIR(0, 1), 5, 1};
    const uint64_t lines[] = {PAIR(JIT_DEBUG_INFO, 56), 9, 0x1000, 1, 0x1000, PAIR(7, 0), 'a'};
    const uint64_t unwinding[] = {PAIR(JIT_UNWINDING, 48), 9, 8, 4, 0, 0};
    const uint64_t load[] = {PAIR(JIT_LOAD, 64), 10, PAIR(1, 1), 0x1000, 0x1000, 6, 3, 'f'};
    const uint64_t move[] = {PAIR(JIT_MOVE, 64), 20, PAIR(1, 1), 0x2000, 0x1000, 0x2000, 6, 3};
    struct output out = {0};
    put_words(&out, header, ARRAY_SIZE(header));
    put_words(&out, lines, ARRAY_SIZE(lines));
    put_words(&out, unwinding, ARRAY_SIZE(unwinding));
    put_words(&out, load, ARRAY_SIZE(load));
    put_words(&out, move, ARRAY_SIZE(move));
    return out;
}

static char *copy_of(const struct output *dump)
{
    return memcpy(xcalloc(dump->size + 1, 1), dump->data, dump->size);
}

TEST(restamping_scales_every_time)
{
    struct output dump = small_dump();
    jitdump_restamp(dump.data, dump.size, (struct clock_reading){15, 1000}, (struct clock_reading){25, 1100});
    struct jit_table *table;
    assert_succeeds(jit_table_from_jitdump(copy_of(&dump), dump.size, &table));
    assert_false(jit_table_clock(table).counts_cycles);
    assert_int_equal(jit_table_find(table, 0x1000, 0).until, 950);
    assert_int_equal(jit_table_find(table, 0x2005, 2000).since, 1050);
    jit_table_free(table);
    output_free(&dump);
}

TEST(damage_to_any_byte_spares_the_records_before_it)
{
    struct output dump = small_dump();
    for (size_t i = 0; i < dump.size * 8; i++) {
        char *bytes = copy_of(&dump);
        bytes[i / 8] = (char)(bytes[i / 8] ^ 1 << i % 8);
        jitdump_restamp(bytes, dump.size, (struct clock_reading){0, 0}, (struct clock_reading){1, 1});
        struct jit_table *table;
        error_free(jit_table_from_jitdump(bytes, dump.size, &table));
        const struct jit_code *code = jit_table_find(table, 0x1000, 10).code;
        struct jit_line line;
        bool has_line = code && jit_code_line(code, 0x1000, &line);
        if (i / 8 >= dump.size - 64)
            assert_true(has_line && line.line == 7);
        jit_table_free(table);
    }
    output_free(&dump);
}

TEST(long_function_is_found_behind_many_short_ones)
{
    struct output map = {0};
    output_printf(&map, "0 ffffffffffffffff wide\n");
    for (unsigned i = 1; i < 100; i++)
        output_printf(&map, "%x 8 short\n", i * 16);
    struct jit_table *table = jit_table_from_perf_map(copy_of(&map), map.size);
    for (uint64_t address = 16; address < 1600; address += 4)
        assert_string_equal(jit_table_find(table, address, UINT64_MAX).code->name, address % 16 < 8 ? "short" : "wide");
    jit_table_free(table);
    output_free(&map);
}

enum {
    CODES = 40,
    ADDRESSES = 48,
    TIMES = 12
};

static struct jit_answer answer_by_looking_at_all(const struct jit_code *codes, uint64_t address, uint64_t time)
{
    struct jit_answer answer = {.until = UINT64_MAX};
    const struct jit_code *other = NULL;
    for (const struct jit_code *code = codes; code < codes + CODES; code++) {
        if (address - code->start >= code->size)
            continue;
        answer.is_known = true;
        answer.is_reused |= other && other->name_hash != code->name_hash;
        other = code;
        if (code->time > time)
            answer.until = min_u64(answer.until, code->time);
        else if (!answer.code || code->time >= answer.code->time)
            answer.code = code;
    }
    return answer;
}

TEST(overlapping_code_is_found_as_by_looking_at_all)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct jit_code codes[CODES];
        struct sort_item by_time[CODES];
        for (size_t i = 0; i < CODES; i++) {
            uint64_t chance = hash_pair(seed, i);
            codes[i] = (struct jit_code){chance % ADDRESSES, 1 + (chance >> 8) % (seed + 1), (chance >> 16) % TIMES,
                                         .name_hash = (chance >> 24) % 8 == 0};
            by_time[i] = (struct sort_item){codes[i].time, &codes[i]};
        }
        sort_by_key(by_time, CODES);
        struct jit_index *index = jit_index_new(by_time, CODES);
        for (uint64_t i = 0; i < (uint64_t)2 * ADDRESSES * TIMES; i++) {
            struct jit_answer found = jit_index_find(index, i / TIMES, i % TIMES);
            struct jit_answer expected = answer_by_looking_at_all(codes, i / TIMES, i % TIMES);
            assert_ptr_equal(found.code, expected.code);
            assert_int_equal(found.until, expected.until);
            assert_true(found.is_known == expected.is_known && found.is_reused == expected.is_reused);
        }
        jit_index_free(index);
    }
}

RUN_TESTS(cmocka_unit_test(overlapping_code_is_found_as_by_looking_at_all),
          cmocka_unit_test(restamping_scales_every_time),
          cmocka_unit_test(damage_to_any_byte_spares_the_records_before_it),
          cmocka_unit_test(long_function_is_found_behind_many_short_ones))
