/* The reader on the memory of a made-up interpreter. */
#include "runtime/python_reader.h"

#include <errno.h>

#include "base/hash.h"
#include "runtime/python_world.h"
#include "unit.h"

static enum python_outcome look(struct world *world)
{
    return python_reader_stack(world->reader, TID, &world->stack);
}

TEST(frames_come_leaf_first_with_the_anchors_of_their_evaluators)
{
    for (uint32_t minor = 8; minor <= 12; minor++) {
        AUTO_WORLD struct world *world = world_new(minor);
        uint64_t outer = call(world, add_code(world, "main", "a.py"), true);
        call(world, add_code(world, "inline", "a.py"), false);
        uint64_t inner = call(world, add_code(world, "callback", "b.py"), true);
        assert_int_equal(look(world), PYTHON_READ);
        assert_int_equal(world->stack.count, 3);
        const struct python_frame *frames = world->stack.frames;
        assert_string_equal(frames[0].function->name, "callback");
        assert_string_equal(frames[0].function->file, "b.py");
        assert_int_equal(frames[0].line, FIRST_LINE);
        assert_int_equal(frames[0].anchor, inner);
        assert_int_equal(frames[1].is_entry, minor <= 10);
        assert_int_equal(frames[2].anchor, outer);
    }
}

TEST(idle_unknown_and_ended_threads_are_told_apart)
{
    AUTO_WORLD struct world *world = world_new(11);
    assert_int_equal(look(world), PYTHON_READ);
    assert_int_equal(world->stack.count, 0);
    assert_int_equal(python_reader_stack(world->reader, TID + 1, &world->stack), PYTHON_NO_THREAD);
    world->failure = ESRCH;
    assert_int_equal(look(world), PYTHON_GONE);
}

TEST(thread_without_python_is_cheap_among_many_and_is_found_once_it_enters)
{
    AUTO_WORLD struct world *world = world_new(9);
    const size_t looks = 500;
    for (pid_t tid = 1; tid <= 200; tid++)
        add_thread(world, tid);
    for (size_t i = 0; i < looks; i++)
        assert_int_equal(python_reader_stack(world->reader, TID + 1, &world->stack), PYTHON_NO_THREAD);
    assert_true(world->calls < 25 * looks);
    add_thread(world, TID + 1);
    assert_int_equal(python_reader_stack(world->reader, TID + 1, &world->stack), PYTHON_READ);
}

TEST(cycle_and_frame_without_code_are_torn)
{
    for (uint32_t minor = 8; minor <= 12; minor++) {
        AUTO_WORLD struct world *world = world_new(minor);
        call(world, add_code(world, "f", "a.py"), true);
        call(world, add_string(world, "no code"), false);
        assert_int_equal(look(world), PYTHON_TORN);
        call(world, add_code(world, "g", "a.py"), false);
        put(world, uint64_t, world->leaf + world->layout.frame.previous, world->leaf);
        assert_int_equal(look(world), PYTHON_TORN);
    }
}

TEST(frame_that_was_cut_from_its_callers_is_no_root)
{
    for (uint32_t minor = 8; minor <= 12; minor++) {
        AUTO_WORLD struct world *world = world_new(minor);
        call(world, add_code(world, "main", "a.py"), true);
        call(world, add_code(world, "generator", "a.py"), true);
        put(world, uint64_t, world->leaf + world->layout.frame.previous, 0);
        put(world, int8_t, world->leaf + world->layout.frame.state, minor <= 9 ? 0 : minor == 10 ? -1 : 1);
        assert_int_equal(look(world), PYTHON_TORN);
    }
}

TEST(caller_that_is_replaced_during_every_read_is_torn)
{
    AUTO_WORLD struct world *world = world_new(12);
    uint64_t callee = add_code(world, "callee", "a.py");
    world->other_code = add_code(world, "usurper", "a.py");
    world->used = align_up(world->used, 4096);
    call(world, callee, true);
    uint64_t caller = world->leaf;
    call(world, callee, false);
    assert_int_equal(look(world), PYTHON_READ);
    world->restless = caller + world->layout.frame.code;
    assert_int_equal(look(world), PYTHON_TORN);
    world->restless = 0;
    assert_int_equal(look(world), PYTHON_READ);
}

TEST(deeper_stack_than_the_limit_is_marked)
{
    AUTO_WORLD struct world *world = world_new(12);
    uint64_t code = add_code(world, "f", "a.py");
    for (size_t depth = 1; depth <= PYTHON_MAX_DEPTH + 1; depth++) {
        call(world, code, depth == 1);
        if (depth < PYTHON_MAX_DEPTH)
            continue;
        assert_int_equal(look(world), PYTHON_READ);
        assert_int_equal(world->stack.count, PYTHON_MAX_DEPTH);
        assert_int_equal(world->stack.is_truncated, depth > PYTHON_MAX_DEPTH);
    }
}

static void rename_in_place(struct world *world, uint64_t code, const char *name)
{
    uint64_t string = python_word_at(world->bytes, code - BASE + world->layout.code.name);
    put_bytes(world, string + world->layout.string.ascii, name, strlen(name));
}

static size_t looks_until(struct world *world, const char *name)
{
    size_t looks = 1;
    while (looks < 100 && (look(world) != PYTHON_READ || strcmp(world->stack.frames[0].function->name, name) != 0))
        looks++;
    return looks;
}

TEST(look_alike_at_the_same_addresses_is_noticed)
{
    const char *const files[] = {"<string>", "real.py"};
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        AUTO_WORLD struct world *world = world_new(11);
        uint64_t code = add_code(world, "f1", files[i]);
        call(world, code, true);
        assert_int_equal(looks_until(world, "f2"), 100);
        rename_in_place(world, code, "f2");
        assert_in_range(looks_until(world, "f2"), 1, 1 + i);
        assert_int_equal(looks_until(world, "f3"), 100);
        rename_in_place(world, code, "f3");
        assert_int_equal(looks_until(world, "f3"), 1);
    }
}

TEST(familiar_stack_takes_few_system_calls)
{
    for (uint32_t minor = 8; minor <= 12; minor++) {
        AUTO_WORLD struct world *world = world_new(minor);
        for (int depth = 0; depth < 20; depth++)
            call(world, add_code(world, "f", "a.py"), depth % 5 == 0);
        for (int round = 0; round < 10; round++)
            looks_until(world, "");
        world->calls = 0;
        size_t looks = looks_until(world, "");
        assert_true(world->calls < 4 * looks);
    }
}

static void expose(struct world *world, struct python_exposure *exposure)
{
    assert_int_equal(look(world), PYTHON_READ);
    assert_true(python_reader_aim(world->reader, TID, exposure));
    world->calls = 0;
    python_exposure_take(exposure, &(struct python_memory){read_world, world});
    assert_int_equal(world->calls, 1);
}

TEST(exposure_gives_the_stack_of_its_moment)
{
    for (uint32_t minor = 8; minor <= 12; minor++) {
        AUTO_WORLD struct world *world = world_new(minor);
        CLEANUP(python_exposure_free) struct python_exposure exposure = {0};
        assert_false(python_reader_aim(world->reader, TID, &exposure));
        call(world, add_code(world, "then", "a.py"), true);
        expose(world, &exposure);
        call(world, add_code(world, "later", "a.py"), false);
        assert_true(python_reader_stack_in(world->reader, TID, &exposure, &world->stack));
        assert_int_equal(world->stack.count, 1);
        assert_string_equal(world->stack.frames[0].function->name, "then");
    }
}

TEST(exposure_that_lacks_a_frame_gives_no_stack)
{
    for (uint32_t minor = 8; minor <= 12; minor++) {
        AUTO_WORLD struct world *world = world_new(minor);
        CLEANUP(python_exposure_free) struct python_exposure exposure = {0};
        call(world, add_code(world, "near", "a.py"), true);
        expose(world, &exposure);
        allocate(world, SIZE / 2);
        call(world, add_code(world, "far", "a.py"), false);
        python_exposure_take(&exposure, &(struct python_memory){read_world, world});
        assert_false(python_reader_stack_in(world->reader, TID, &exposure, &world->stack));
        assert_int_equal(look(world), PYTHON_READ);
        assert_int_equal(world->stack.count, 2);
    }
}

TEST(exposure_shows_only_what_stood_still)
{
    AUTO_WORLD struct world *world = world_new(11);
    CLEANUP(python_exposure_free) struct python_exposure exposure = {0};
    const uint64_t zero = 0, still = allocate(world, 16);
    world->restless = still + 8;
    world->other_code = 1;
    python_exposure_add(&exposure, still, still + 16);
    python_exposure_add(&exposure, world->thread, world->thread + 8);
    python_exposure_add(&exposure, still, still + 16);
    python_exposure_take(&exposure, &(struct python_memory){read_world, world});
    assert_true(python_exposure_shows(&exposure, still, &zero, sizeof zero));
    assert_false(python_exposure_shows(&exposure, world->restless, &zero, sizeof zero));
    assert_false(python_exposure_shows(&exposure, still + 16, &zero, sizeof zero));
}

TEST(scribbled_memory_gives_an_outcome_and_whole_frames)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        AUTO_WORLD struct world *world = world_new(8 + seed % 5);
        for (int depth = 0; depth < 4; depth++)
            call(world, add_code(world, "f", "a.py"), depth % 2 == 0);
        for (uint64_t step = 0; step < 60; step++) {
            uint64_t place = hash_pair(seed, step), noise = hash_u64(place);
            uint64_t values[] = {noise, noise % 256, BASE + noise % world->used / 8 * 8};
            put(world, uint64_t, BASE + place % world->used / 8 * 8, values[step % 3]);
            assert_in_range(look(world), PYTHON_READ, PYTHON_TORN);
            for (size_t i = 0; i < world->stack.count; i++)
                assert_non_null(world->stack.frames[i].function->name);
        }
    }
}

TEST(what_cannot_be_read_is_refused_with_its_reason)
{
    AUTO_WORLD struct world *world = world_new(11);
    world->failure = EPERM;
    assert_fails_with(open_reader(world), "cannot read the memory of Python 3.11");
    world->binary.traces_references = true;
    assert_fails_with(open_reader(world), "Py_TRACE_REFS");
    world->binary.version = PYTHON_VERSION(3, 20);
    assert_fails_with(open_reader(world), "Python 3.20 describes its memory in a way");
    world->binary.version = 0;
    assert_fails_with(open_reader(world), "older than 3.8");
}

RUN_TESTS(cmocka_unit_test(frames_come_leaf_first_with_the_anchors_of_their_evaluators),
          cmocka_unit_test(idle_unknown_and_ended_threads_are_told_apart),
          cmocka_unit_test(thread_without_python_is_cheap_among_many_and_is_found_once_it_enters),
          cmocka_unit_test(cycle_and_frame_without_code_are_torn),
          cmocka_unit_test(frame_that_was_cut_from_its_callers_is_no_root),
          cmocka_unit_test(caller_that_is_replaced_during_every_read_is_torn),
          cmocka_unit_test(deeper_stack_than_the_limit_is_marked),
          cmocka_unit_test(look_alike_at_the_same_addresses_is_noticed),
          cmocka_unit_test(familiar_stack_takes_few_system_calls),
          cmocka_unit_test(exposure_gives_the_stack_of_its_moment),
          cmocka_unit_test(exposure_that_lacks_a_frame_gives_no_stack),
          cmocka_unit_test(exposure_shows_only_what_stood_still),
          cmocka_unit_test(scribbled_memory_gives_an_outcome_and_whole_frames),
          cmocka_unit_test(what_cannot_be_read_is_refused_with_its_reason))
