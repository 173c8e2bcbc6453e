#include "perfdata/python_namer.h"

#include "base/file.h"
#include "base/text.h"
#include "unit.h"

struct scene {
    struct python_namer namer;
    struct output out;
};

static void scene_free(struct scene *scene)
{
    python_namer_reset(&scene->namer);
    output_free(&scene->out);
}

/* The output holds only what this call added. */
static uint64_t name(struct scene *scene, struct python_place place)
{
    static const struct perf_event_attr attr = {.sample_id_all = true, .sample_type = PERF_SAMPLE_TIME};
    scene->out.size = 0;
    return python_namer_frame(&scene->namer, getpid(), &place, &scene->out, &(struct trailer){&attr});
}

static struct python_place read_back(const struct scene *scene, struct ksymbol_record *symbol)
{
    struct record record = record_at((const uint8_t *)scene->out.data);
    assert_int_equal(record.size, scene->out.size);
    assert_succeeds(decode_ksymbol(&record, symbol));
    struct python_place place;
    assert_true(decode_python_mark(symbol, &place));
    return place;
}

TEST(frame_is_named_once_until_a_reset_and_no_address_is_used_twice)
{
    CLEANUP(scene_free) struct scene scene = {0};
    struct python_place place = {"work", "/absent/app.py", 3, 5};
    uint64_t first = name(&scene, place);
    struct ksymbol_record symbol;
    struct python_place read = read_back(&scene, &symbol);
    assert_int_equal(symbol.address, first);
    assert_string_equal(symbol.name, "work (app.py:5)");
    assert_string_equal(read.path, place.path);
    assert_true(read.first_line == 3 && read.line == 5 && !read.digest);

    assert_int_equal(name(&scene, place), first);
    assert_int_equal(scene.out.size, 0);
    python_namer_reset(&scene.namer);
    assert_true(name(&scene, place) > first);
    assert_string_equal(read_back(&scene, &symbol).function, "work");
}

TEST(long_names_fit_perf_and_stay_whole_for_sear)
{
    CLEANUP(scene_free) struct scene scene = {0};
    char text[1000] = {0};
    memset(text, 'x', sizeof text - 1);
    name(&scene, (struct python_place){text, text, 1, INT32_MAX});
    struct ksymbol_record symbol;
    assert_string_equal(read_back(&scene, &symbol).function, text);
    assert_true(strlen(symbol.name) <= 255 && text_ends_with(symbol.name, ":2147483647)"));
}

TEST(relative_path_becomes_absolute_and_gets_its_digest)
{
    CLEANUP(scene_free) struct scene scene = {0};
    char relative[] = "python-namer-XXXXXX";
    AUTO_CLOSE int fd = mkstemp(relative);
    assert_int_equal(file_write_all(fd, "abc", 3), 0);
    AUTO_FREE char *absolute = realpath(relative, NULL);
    name(&scene, (struct python_place){"<module>", relative, 1, 1});
    unlink(relative);
    struct ksymbol_record symbol;
    struct python_place read = read_back(&scene, &symbol);
    assert_string_equal(read.path, absolute);
    assert_int_equal(read.digest, 0x78af5f94892f3950); /* xxhsum -H3 */
}

TEST(endless_new_frames_make_it_forget_the_old)
{
    CLEANUP(scene_free) struct scene scene = {0};
    char function[4000] = {0};
    memset(function, 'x', sizeof function - 1);
    uint64_t first = name(&scene, (struct python_place){function, "<string>", 1, 1});
    for (uint32_t line = 2; line < 5000; line++)
        name(&scene, (struct python_place){function, "<string>", 1, line});
    assert_true(name(&scene, (struct python_place){function, "<string>", 1, 1}) > first);
    assert_true(scene.out.size > 0);
}

TEST(endless_new_processes_do_not_add_to_what_it_keeps)
{
    enum {
        FIRST_UNUSED_PID = 1 << 23,
        PROCESSES = 10000
    };
    CLEANUP(scene_free) struct scene scene = {0};
    const struct python_place place = {"work", "<string>", 1, 2};
    const struct trailer trailer = {&(struct perf_event_attr){0}};
    uint64_t address = name(&scene, place);
    for (int32_t i = 0; i < PROCESSES; i++)
        assert_int_equal(python_namer_frame(&scene.namer, FIRST_UNUSED_PID + i, &place, &scene.out, &trailer), address);
    assert_true(scene.namer.sources.count < PROCESSES / 2);
}

RUN_TESTS(cmocka_unit_test(endless_new_processes_do_not_add_to_what_it_keeps),
          cmocka_unit_test(frame_is_named_once_until_a_reset_and_no_address_is_used_twice),
          cmocka_unit_test(long_names_fit_perf_and_stay_whole_for_sear),
          cmocka_unit_test(relative_path_becomes_absolute_and_gets_its_digest),
          cmocka_unit_test(endless_new_frames_make_it_forget_the_old))
