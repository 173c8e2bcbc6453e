#include "unit.h"

#include "capture/python/fit.h"

enum {
    STACK = 0x7000,
    FRAME_SIZE = 256,
    EVALUATOR = 0x1000,
    OTHER = 0x2000,
    DEPTH = 6,
    INNER = 1,
    OUTER = 4
};

/* C code, called by Python, which is called back by C, which Python called. */
struct scene {
    uint8_t copy[DEPTH * FRAME_SIZE], later[DEPTH * FRAME_SIZE];
    uint64_t addresses[DEPTH], stack_pointers[DEPTH];
    struct python_frame frames[3];
    struct python_binary binary;
    struct sample_fields sample;
    struct python_reading reading;
    struct native_stack native;
    struct python_fit fit;
};

static void set_scene(struct scene *scene)
{
    *scene = (struct scene){
        .addresses = {OTHER, EVALUATOR, OTHER, OTHER, EVALUATOR, OTHER},
        .frames = {{0},
                   {.is_entry = true, .anchor = STACK + INNER * FRAME_SIZE + 8},
                   {.is_entry = true, .anchor = STACK + OUTER * FRAME_SIZE + 8}},
        .binary = {.evaluator = {EVALUATOR, OTHER}},
        .sample = {.user_stack = scene->copy, .user_stack_size = sizeof scene->copy},
        .reading = {.binary = &scene->binary,
                    .frames = {scene->frames, ARRAY_SIZE(scene->frames)},
                    .later_stack = {scene->later, sizeof scene->later}},
        .native = {&scene->sample, scene->addresses, DEPTH, {scene->stack_pointers, DEPTH}, true},
    };
    for (size_t i = 0; i < DEPTH; i++)
        scene->stack_pointers[i] = STACK + i * FRAME_SIZE;
}

static void assert_fit(struct scene *scene, size_t groups, size_t first_host, enum python_gap gap)
{
    python_fit_find(&scene->fit, &scene->reading, &scene->native);
    assert_int_equal(scene->fit.groups.count, groups);
    if (groups)
        assert_int_equal(scene->fit.groups.items[0].host, first_host);
    assert_int_equal(scene->fit.gap, gap);
    python_fit_free(&scene->fit);
}

TEST(each_group_goes_to_the_frame_that_holds_its_anchor)
{
    struct scene scene;
    set_scene(&scene);
    assert_fit(&scene, 2, INNER, 0);
}

TEST(a_changed_callee_costs_only_the_inner_group)
{
    struct scene scene;
    set_scene(&scene);
    scene.later[INNER * FRAME_SIZE - 8] = 1;
    assert_fit(&scene, 1, OUTER, PYTHON_GAP_MISFIT);
    assert_int_equal(scene.fit.gap_host, INNER);
}

TEST(groups_without_anchors_are_paired_from_the_root)
{
    struct scene scene;
    set_scene(&scene);
    scene.frames[0].is_entry = true; /* called since the sample */
    scene.frames[1].anchor = scene.frames[2].anchor = 0;
    scene.later[0] = 1;
    assert_fit(&scene, 1, OUTER, PYTHON_GAP_MISFIT);
}

TEST(a_thread_that_left_the_evaluator_to_wait_is_not_believed)
{
    struct scene scene;
    set_scene(&scene);
    scene.addresses[0] = EVALUATOR;
    scene.addresses[INNER] = OTHER;
    scene.frames[1].anchor = STACK + 8;
    scene.reading.is_stack_unchanged = scene.reading.may_have_blocked = true;
    assert_fit(&scene, 1, OUTER, PYTHON_GAP_MISFIT);
}

TEST(groups_beyond_a_truncation_are_kept)
{
    struct scene scene;
    set_scene(&scene);
    scene.native.depth = scene.native.places.count = 3;
    scene.native.is_whole = false;
    assert_fit(&scene, 2, INNER, 0);
}

TEST(a_torn_reading_is_marked_at_the_outermost_evaluator)
{
    struct scene scene;
    set_scene(&scene);
    scene.reading.frames.count = 0;
    scene.reading.is_torn = true;
    assert_fit(&scene, 0, 0, PYTHON_GAP_TORN);
    assert_int_equal(scene.fit.gap_host, OUTER);
}

RUN_TESTS(cmocka_unit_test(each_group_goes_to_the_frame_that_holds_its_anchor),
          cmocka_unit_test(a_changed_callee_costs_only_the_inner_group),
          cmocka_unit_test(groups_without_anchors_are_paired_from_the_root),
          cmocka_unit_test(a_thread_that_left_the_evaluator_to_wait_is_not_believed),
          cmocka_unit_test(groups_beyond_a_truncation_are_kept),
          cmocka_unit_test(a_torn_reading_is_marked_at_the_outermost_evaluator))
