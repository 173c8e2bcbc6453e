#include "runtime/growing_map.h"

#include <stdio.h>
#include <unistd.h>

#include "unit.h"

struct scene {
    struct growing_map map;
    struct jit_table *table;
};

/* Writes to this process's perf map, which is opened in that mode, and catches up with it. NULL removes the file. */
static void write_map(struct scene *scene, const char *mode, const char *text)
{
    AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", getpid());
    if (text) {
        FILE *file = fopen(path, mode);
        assert_non_null(file);
        assert_true(fputs(text, file) >= 0);
        assert_int_equal(fclose(file), 0);
    } else {
        unlink(path);
    }
    assert_succeeds(growing_map_catch_up(&scene->map, &(struct jit_writer){getpid()}, &scene->table));
}

static const char *name_at(const struct scene *scene, uint64_t address)
{
    const struct jit_code *code = jit_table_find(scene->table, address, UINT64_MAX).code;
    return code ? code->name : "";
}

TEST(a_line_counts_once_it_is_ended_and_earlier_codes_stay_in_place)
{
    struct scene scene = {0};
    write_map(&scene, NULL, NULL);
    assert_null(scene.table);
    write_map(&scene, "w", "100 10 first\n200 10 sec");
    const char *first = name_at(&scene, 0x100);
    assert_string_equal(name_at(&scene, 0x200), "");
    write_map(&scene, "a", "ond\n");
    write_map(&scene, NULL, NULL);
    assert_string_equal(name_at(&scene, 0x200), "second");
    assert_ptr_equal(name_at(&scene, 0x100), first);
    assert_string_equal(first, "first");
    jit_table_free(scene.table);
}

TEST(a_map_that_is_written_anew_is_read_from_its_start)
{
    struct scene scene = {0};
    write_map(&scene, "w", "100 10 old\n");
    write_map(&scene, "w", "100 10 new\n200 10 other\n");
    assert_string_equal(name_at(&scene, 0x100), "new");
    write_map(&scene, "w", "200 8 shorter\n");
    write_map(&scene, NULL, NULL);
    assert_string_equal(name_at(&scene, 0x200), "shorter");
    jit_table_free(scene.table);
}

RUN_TESTS(cmocka_unit_test(a_line_counts_once_it_is_ended_and_earlier_codes_stay_in_place),
          cmocka_unit_test(a_map_that_is_written_anew_is_read_from_its_start))
