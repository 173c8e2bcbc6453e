/* The memory of a made-up Python interpreter, and a reader on it. */
#pragma once

#include <errno.h>

#include "base/arch.h"
#include "runtime/python_layout.h"
#include "runtime/python_reader.h"

#define BASE 0x100000
#ifndef SIZE
#define SIZE (1 << 20)
#endif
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

static inline size_t read_world(void *context, const struct python_span *spans, size_t count)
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

static inline uint64_t allocate(struct world *world, size_t size)
{
    world->used += size;
    return BASE + world->used - size;
}

static inline void put_bytes(struct world *world, uint64_t address, const void *bytes, size_t size)
{
    memcpy(world->bytes + (address - BASE), bytes, size);
}

#define put(world, type, address, value) put_bytes(world, address, &(type){value}, sizeof(type))

static inline uint64_t add_string(struct world *world, const char *text)
{
    uint64_t string = allocate(world, 128);
    put(world, uint64_t, string + world->layout.string.length, strlen(text));
    put(world, uint8_t, string + world->layout.string.state, 0x64); /* compact ASCII */
    put_bytes(world, string + world->layout.string.ascii, text, strlen(text));
    return string;
}

static inline uint64_t add_code(struct world *world, const char *name, const char *file)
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

static inline void link_frame(struct world *world, uint64_t frame)
{
    const struct python_layout *layout = &world->layout;
    put(world, uint64_t, frame + layout->frame.previous, world->leaf);
    world->leaf = frame;
    put(world, uint64_t,
        layout->thread.frame ? world->thread + layout->thread.frame : world->cframe + layout->cframe.frame, frame);
}

/* Returns the anchor that the version has. */
static inline uint64_t enter_evaluator(struct world *world)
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

static inline uint64_t call(struct world *world, uint64_t code, bool from_native)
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

static inline struct error *open_reader(struct world *world)
{
    struct python_reader_options options = {&world->binary, 0, {read_world, world}, &world->names};
    return python_reader_open(&options, &world->reader);
}

/* Its state keeps no tid, or a parent's, so the C library must be asked. */
static inline uint64_t add_thread(struct world *world, pid_t tid)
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

static inline struct world *world_new(uint32_t minor)
{
    struct world *world = xcalloc(1, sizeof *world);
    const struct python_layout *layout = &world->layout;
    world->binary = (struct python_binary){.version = PYTHON_VERSION(3, minor), .runtime = allocate(world, 64)};
    if (python_layout_find(&world->binary, &world->layout))
        abort();
    world->interpreter = allocate(world, 128);
    world->thread = add_thread(world, TID);
    world->code_type = allocate(world, 32);
    put(world, uint64_t, world->code_type + 24, add_string(world, "code") + layout->string.ascii);
    put(world, uint64_t, world->binary.runtime + layout->runtime.interpreters, world->interpreter);
    enter_evaluator(world);
    if (open_reader(world))
        abort();
    return world;
}

static inline void world_free(struct world *world)
{
    python_reader_close(world->reader);
    intern_free(&world->names);
    free(world);
}
DEFINE_CLEANUP(struct world *, world_free)
#define AUTO_WORLD CLEANUP(world_freep)
