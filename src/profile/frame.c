#include "base/pages.h"
#include "base/parallel.h"
#include "base/text.h"
#include "perfdata/marks.h"
#include "profile/internal.h"

#define BLOCK_SIZE (sizeof(struct frame) << FRAME_BLOCK_BITS)

enum {
    LONGEST_NAME = 1 << 18
};

void frame_table_init(struct frame_table *table)
{
    shared_set_init(&table->places);
    shared_set_init(&table->functions);
    shared_set_init(&table->texts);
    for (size_t i = 0; i < NAMING_DESKS; i++)
        mutex_init_for_brief_use(&table->desks[i].lock);
    pthread_mutex_init(&table->block_lock, NULL);
    pthread_mutex_init(&table->kernel_lock, NULL);
}

void frame_table_free(struct frame_table *table)
{
    shared_set_free(&table->places);
    shared_set_free(&table->functions);
    shared_set_free(&table->texts);
    for (size_t i = 0; i < NAMING_DESKS; i++)
        arena_free(&table->desks[i].memory);
    for (size_t i = 0; i < FRAME_BLOCKS && table->blocks[i]; i++)
        pages_free(table->blocks[i], BLOCK_SIZE);
    if (table->kernel)
        kernel_symbols_close(table->kernel);
}

static uint32_t new_frame_id(struct frame_table *table)
{
    uint32_t id = table->frame_count++, block = id >> FRAME_BLOCK_BITS;
    if (block >= FRAME_BLOCKS)
        out_of_memory();
    if (UNLIKELY(!table->blocks[block])) {
        SCOPED_LOCK(&table->block_lock);
        if (!table->blocks[block])
            table->blocks[block] = pages_alloc(BLOCK_SIZE);
    }
    return id;
}

static bool is_same_place(const void *object, const void *other)
{
    const struct frame *a = object, *b = other;
    return a->module == b->module && a->offset == b->offset && a->cpumode == b->cpumode &&
           a->is_return == b->is_return && a->jit_code == b->jit_code;
}

static const void *make_frame(void *table, const void *wanted)
{
    uint32_t id = new_frame_id(table);
    struct frame *frame = frame_table_frame(table, id);
    *frame = *(const struct frame *)wanted;
    frame->id = id;
    return frame;
}

const struct frame *frame_table_intern(struct frame_table *table, const struct frame *wanted)
{
    uint64_t role = (uint64_t)wanted->cpumode << 1 | wanted->is_return;
    uint64_t hash = hash_pair(wanted->offset, (uintptr_t)wanted->module + (uintptr_t)wanted->jit_code + role);
    return shared_set_intern(&table->places, &(struct set_query){hash, is_same_place, make_frame, wanted, table});
}

static bool is_same_text(const void *object, const void *wanted)
{
    return strcmp(object, wanted) == 0;
}

static void *keep(struct naming_desk *desk, const void *bytes, size_t size)
{
    SCOPED_LOCK(&desk->lock);
    return arena_copy(&desk->memory, bytes, size);
}

static const void *make_text(void *desk, const void *wanted)
{
    return keep(desk, wanted, strlen(wanted));
}

/* Without a branch, so that the compiler takes many bytes at once. */
static bool is_printable_ascii(const char *text, size_t size)
{
    enum {
        STRIDE = 16
    };
    uint8_t highest = 0;
    size_t done = 0;
    for (; done + STRIDE <= size; done += STRIDE)
        for (size_t i = 0; i < STRIDE; i++)
            highest = (uint8_t)(text[done + i] - ' ') > highest ? (uint8_t)(text[done + i] - ' ') : highest;
    for (; done < size; done++)
        highest = (uint8_t)max_u64((uint8_t)(text[done] - ' '), highest);
    return highest <= '~' - ' ';
}

const char *frame_table_text(struct frame_table *table, struct naming_desk *desk, const char *text)
{
    size_t size = strnlen(text, LONGEST_NAME);
    AUTO_FREE char *copy = NULL;
    if (size == LONGEST_NAME || !is_printable_ascii(text, size)) {
        text = copy = xstrndup(text, LONGEST_NAME);
        text_disarm(copy);
    }
    return shared_set_intern(&table->texts,
                             &(struct set_query){hash_bytes(text, size), is_same_text, make_text, text, desk});
}

/* Each symbol of a binary has one copy of its name, but an inlined function may have many, and JIT functions take
 * turns at one address. */
static bool goes_by_name(const struct function *function)
{
    return function->is_inlined || function->module->kind == MODULE_ANONYMOUS;
}

/* Whether the name tells the function from others of its start. Python functions may share a line. */
static bool has_own_name(const struct function *function)
{
    return goes_by_name(function) || function->module->kind == MODULE_PYTHON;
}

static const char *own_name(const struct function *function)
{
    return has_own_name(function) ? function->name : NULL;
}

static bool is_same_function(const void *object, const void *other)
{
    const struct function *a = object, *b = other;
    return a->module == b->module && a->start == b->start && own_name(a) == own_name(b);
}

struct workplace {
    struct frame_table *table;
    struct naming_desk *desk;
};

static const void *make_function(void *context, const void *wanted)
{
    const struct workplace *at = context;
    struct function *function = keep(at->desk, wanted, sizeof *function);
    function->id = at->table->function_count++;
    if (!has_own_name(function))
        function->name = frame_table_text(at->table, at->desk, function->name);
    function->mangled =
        goes_by_name(function) ? function->name : frame_table_text(at->table, at->desk, function->mangled);
    return function;
}

const struct function *frame_table_function(struct frame_table *table, struct naming_desk *desk, struct function wanted)
{
    if (has_own_name(&wanted))
        wanted.name = frame_table_text(table, desk, wanted.name);
    uint64_t hash = hash_pair(hash_pair(wanted.start, (uintptr_t)wanted.module), (uintptr_t)own_name(&wanted));
    return shared_set_intern(&table->functions, &(struct set_query){hash, is_same_function, make_function, &wanted,
                                                                    &(struct workplace){table, desk}});
}

const struct frame *profile_frame(struct profile *profile, struct module *module, uint64_t offset, uint8_t cpumode,
                                  bool is_return)
{
    return frame_table_intern(&profile->frames, &(struct frame){module, offset, 0, cpumode, is_return});
}

bool frame_is_truncation(const struct frame *frame)
{
    return frame->module && frame->module->kind == MODULE_MARK && is_truncation_mark(frame->offset);
}

const struct marked_line *frame_python_line(const struct profile *profile, const struct frame *frame)
{
    return frame_is_python(frame) ? timeline_python_line(profile->index.timeline, frame->offset) : NULL;
}

uint32_t profile_frame_count(const struct profile *profile)
{
    return profile->frames.frame_count;
}
