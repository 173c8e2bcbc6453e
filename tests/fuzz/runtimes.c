/* Targets for code that is not in an ELF file: jitdump files, perf maps and Python's memory. */
#define SIZE (1 << 14) /* of the made-up interpreter's memory, which each input clears */

#include "fuzz/fuzz.h"
#include "runtime/jit_table.h"
#include "runtime/python_world.h"

enum {
    MOST_PYTHON_STEPS = 32
};

static void look_up(const struct jit_table *table, uint64_t address, uint64_t time)
{
    const struct jit_code *code = jit_table_find(table, address, time).code;
    if (!code)
        return;
    fuzz_require(address - code->start < max_u64(code->size, 1), "code holds the address at which it is found");
    fuzz_use_text(code->name);
    struct jit_line line;
    if (jit_code_line(code, address, &line))
        fuzz_use_text(line.file);
}

static void look_up_records(const struct jit_table *table, const uint8_t *bytes, size_t size)
{
    struct jitdump dump;
    struct jit_record record;
    if (fuzz_failed(jitdump_open(&dump, bytes, size)))
        return;
    while (!fuzz_failed(jitdump_next(&dump, &record)) && record.type != JIT_END) {
        if (record.type == JIT_LOAD) {
            fuzz_use_bytes(record.load.code, record.load.code ? record.load.size : 0);
            look_up(table, record.load.address + record.load.size / 2, record.time);
        } else if (record.type == JIT_MOVE) {
            look_up(table, record.move.address, record.time);
        } else if (record.type == JIT_UNWINDING) {
            fuzz_use_bytes(record.unwinding.bytes, record.unwinding.size);
        }
    }
}

void fuzz_jitdump(const uint8_t *bytes, size_t size)
{
    struct jit_table *table = NULL;
    fuzz_failed(jit_table_from_jitdump(fuzz_text(bytes, size), size, &table));
    look_up_records(table, bytes, size);
    jit_table_free(table);
    AUTO_FREE char *copy = fuzz_text(bytes, size);
    jitdump_restamp(copy, size, (struct clock_reading){100, 1000}, (struct clock_reading){900, 1300});
}

/* The map is read whole, and then grows by its own whole lines. */
void fuzz_perf_map(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = fuzz_text(bytes, size);
    struct jit_table *table = jit_table_from_perf_map(fuzz_text(bytes, size), size);
    const char *last_break = memrchr(text, '\n', size);
    if (last_break) {
        size_t whole = (size_t)(last_break + 1 - text);
        table = jit_table_add_perf_map(table, xmemdup(text, whole), whole);
    }
    uint64_t number = 0;
    for (char *rest = text; rest; number++)
        look_up(table, strtoull(strsep(&rest, "\n"), NULL, 16) + number % 2, number % 3 ? number : UINT64_MAX);
    jit_table_free(table);
}

static void use_stack(const struct python_stack *stack)
{
    fuzz_require(stack->count <= PYTHON_MAX_DEPTH, "a stack has a bounded depth");
    for (size_t i = 0; i < stack->count; i++) {
        fuzz_use_text(stack->frames[i].function->name);
        fuzz_use_text(stack->frames[i].function->file);
    }
}

static void read_stacks(struct world *world)
{
    if (python_reader_stack(world->reader, TID, &world->stack) == PYTHON_READ)
        use_stack(&world->stack);
    CLEANUP(python_exposure_free) struct python_exposure exposure = {0};
    if (!python_reader_aim(world->reader, TID, &exposure))
        return;
    python_exposure_take(&exposure, &(struct python_memory){read_world, world});
    if (python_reader_stack_in(world->reader, TID, &exposure, &world->stack))
        use_stack(&world->stack);
}

/* From 3.13 on, a binary describes its own layout, and a thread points straight at its frame. */
static bool publish_layout(struct world *world, uint32_t minor, struct cursor *in)
{
    world->binary.version = PYTHON_VERSION(3, minor);
    for (size_t i = 0; i < ARRAY_SIZE(world->binary.published); i++)
        world->binary.published[i] = cursor_u64(in);
    put(world, uint64_t, world->thread + world->layout.thread.cframe, world->leaf);
    python_reader_close(TAKE(world->reader));
    return !fuzz_failed(open_reader(world));
}

/* The input is the minor version, the published words if it has any, and then changes to the memory of a sound
 * interpreter: each a 16-bit offset, a size and that many bytes. A size of zero reads the stacks. */
void fuzz_python(const uint8_t *bytes, size_t size)
{
    struct cursor in = cursor_over(bytes, size);
    uint32_t minor = (uint32_t)max_u64(cursor_u8(&in) % 16, 8);
    AUTO_WORLD struct world *world = world_new((uint32_t)min_u64(minor, 12));
    for (int i = 0; i < 4; i++)
        call(world, add_code(world, "work", "a.py"), i % 2 == 0);
    add_thread(world, TID + 1);
    if (minor > 12 && !publish_layout(world, minor, &in))
        return;
    for (int i = 0; i < MOST_PYTHON_STEPS && !in.failed; i++) {
        uint64_t address = BASE + cursor_u16(&in) % world->used;
        uint8_t count = cursor_u8(&in) % 16;
        const void *content = cursor_bytes(&in, count);
        if (count && content)
            put_bytes(world, address, content, count);
        else
            read_stacks(world);
    }
}
