/* The reader on the memory of a made-up interpreter. */
#include "runtime/python_reader.h"

#include <errno.h>

#include "base/arch.h"
#include "base/hash.h"
#include "runtime/python_layout.h"
#include "unit.h"

#define BASE 0x100000
#define SIZE (1 << 20)
#define TID 4242
#define FIRST_LINE 7

struct world {
    uint8_t bytes[SIZE];
    uint64_t used;
    struct python_binary binary;
    struct python_layout layout;
    uint64_t interpreter, thread, cframe, code_type, leaf;
    int failure; /* the errno of every read */
    size_t calls;
    uint64_t restless, other_code; /* that word and this code trade places when the thread's state is read */
    struct intern_table names;
    struct python_reader *reader;
    struct python_stack stack;
};

static size_t read_world(void *context, const struct python_span *spans, size_t count)
{
    struct world *world = context;
    world->calls += count != 0;
    errno = world->failure ? world->failure : EFAULT;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = spans[i].address - BASE;
        if (world->failure || offset > SIZE || spans[i].size > SIZE - offset)
            return i;
        memcpy(spans[i].bytes, world->bytes + offset, spans[i].size);
        if (world->restless && spans[i].address == world->thread) {
            uint64_t code = python_word_at(world->bytes, world->restless - BASE);
            memcpy(world->bytes + (world->restless - BASE), &world->other_code, sizeof code);
            world->other_code = code;
        }
    }
    return count;
}

static uint64_t allocate(struct world *world, size_t size)
{
    world->used += size;
    return BASE + world->used - size;
}

static void put_bytes(struct world *world, uint64_t address, const void *bytes, size_t size)
{
    memcpy(world->bytes + (address - BASE), bytes, size);
}

#define put(world, type, address, value) put_bytes(world, address, &(type){value}, sizeof(type))

static uint64_t add_string(struct world *world, const char *text)
{
    uint64_t string = allocate(world, 128);
    put(world, uint64_t, string + world->layout.string.length, strlen(text));
    put(world, uint8_t, string + world->layout.string.state, 0x64); /* compact ASCII */
    put_bytes(world, string + world->layout.string.ascii, text, strlen(text));
    return string;
}

static uint64_t add_code(struct world *world, const char *name, const char *file)
{
    const struct python_layout *layout = &world->layout;
    uint64_t code = allocate(world, 256);
    put(world, uint64_t, code + layout->object.type, world->code_type);
    put(world, int32_t, code + layout->code.first_line, FIRST_LINE);
    put(world, uint64_t, code + layout->code.name, add_string(world, name));
    put(world, uint64_t, code + layout->code.file, add_string(world, file));
    put(world, uint64_t, code + layout->code.lines, allocate(world, 64));
    return code;
}

static void link_frame(struct world *world, uint64_t frame)
{
    const struct python_layout *layout = &world->layout;
    put(world, uint64_t, frame + layout->frame.previous, world->leaf);
    world->leaf = frame;
    put(world, uint64_t,
        layout->thread.frame ? world->thread + layout->thread.frame : world->cframe + layout->cframe.frame, frame);
}

/* Returns the anchor that the version has. */
static uint64_t enter_evaluator(struct world *world)
{
    const struct python_layout *layout = &world->layout;
    if (!layout->thread.cframe)
        return 0;
    uint64_t outer = world->cframe;
    world->cframe = outer ? allocate(world, 24) : world->thread + 224;
    put(world, uint64_t, world->cframe + layout->cframe.previous, outer);
    put(world, uint64_t, world->thread + layout->thread.cframe, world->cframe);
    if (layout->minor < 12 || !outer)
        return world->cframe;
    link_frame(world, allocate(world, 80));
    put(world, uint8_t, world->leaf + layout->frame.state, 3);
    return world->leaf;
}

static uint64_t call(struct world *world, uint64_t code, bool from_native)
{
    const struct python_layout *layout = &world->layout;
    uint64_t anchor = from_native || layout->minor <= 10 ? enter_evaluator(world) : 0;
    link_frame(world, allocate(world, 128));
    put(world, uint64_t, world->leaf + layout->frame.code, code);
    if (layout->minor >= 11)
        put(world, uint64_t, world->leaf + layout->frame.instruction, code + layout->code.instructions);
    if (layout->minor == 11)
        put(world, uint8_t, world->leaf + layout->frame.is_entry, from_native);
    put(world, uint8_t, world->leaf + layout->frame.state, layout->minor <= 9);
    return anchor;
}

static struct error *open_reader(struct world *world)
{
    struct python_reader_options options = {&world->binary, 0, {read_world, world}, &world->names};
    return python_reader_open(&options, &world->reader);
}

/* Its state keeps no tid, or a parent's, so the C library must be asked. */
static uint64_t add_thread(struct world *world, pid_t tid)
{
    const struct python_layout *layout = &world->layout;
    uint64_t thread = allocate(world, 256), pthread = allocate(world, 1024);
    uint64_t head = world->interpreter + layout->interpreter.threads;
    put(world, uint64_t, thread + layout->thread.next, python_word_at(world->bytes, head - BASE));
    put(world, uint64_t, head, thread);
    put(world, uint64_t, thread + layout->thread.interpreter, world->interpreter);
    put(world, uint64_t, thread + layout->thread.pthread, pthread);
    put(world, int32_t, pthread + (ARCH_HOST == ARCH_ARM64 ? 208 : 720), tid);
    return thread;
}

static struct world *world_new(uint32_t minor)
{
    struct world *world = xcalloc(1, sizeof *world);
    const struct python_layout *layout = &world->layout;
    world->binary = (struct python_binary){.version = PYTHON_VERSION(3, minor), .runtime = allocate(world, 64)};
    assert_succeeds(python_layout_find(&world->binary, &world->layout));
    world->interpreter = allocate(world, 128);
    world->thread = add_thread(world, TID);
    world->code_type = allocate(world, 32);
    put(world, uint64_t, world->code_type + 24, add_string(world, "code") + layout->string.ascii);
    put(world, uint64_t, world->binary.runtime + layout->runtime.interpreters, world->interpreter);
    enter_evaluator(world);
    assert_succeeds(open_reader(world));
    return world;
}

static void world_free(struct world *world)
{
    python_reader_close(world->reader);
    intern_free(&world->names);
    free(world);
}
DEFINE_CLEANUP(struct world *, world_free)
#define AUTO_WORLD CLEANUP(world_freep)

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
        uint64_t middle = world->leaf, inner = call(world, add_code(world, "callback", "b.py"), true);
        assert_int_equal(look(world), PYTHON_READ);
        assert_int_equal(world->stack.count, 3);
        const struct python_frame *frames = world->stack.frames;
        assert_string_equal(frames[0].function->name, "callback");
        assert_string_equal(frames[0].function->file, "b.py");
        assert_int_equal(frames[0].line, FIRST_LINE);
        assert_int_equal(frames[0].anchor, inner);
        assert_int_equal(frames[1].is_entry, minor <= 10);
        assert_int_equal(frames[2].anchor, outer);

        assert_int_equal(python_reader_stack_from(world->reader, TID, middle, &world->stack), PYTHON_READ);
        assert_int_equal(world->stack.count, 2);
        assert_string_equal(world->stack.frames[0].function->name, "inline");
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
