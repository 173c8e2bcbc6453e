#include "base/pages.h"
#include "base/parallel.h"
#include "perfdata/marks.h"
#include "profile/internal.h"

#define BLOCK_SIZE (sizeof(struct frame) << FRAME_BLOCK_BITS)

enum {
    FIRST_SLOT_COUNT = 256
};

static void add_to_index(struct frame_index *index, uint64_t entry)
{
    size_t slot = entry >> 32 & index->mask;
    while (atomic_load_explicit(&index->slots[slot], memory_order_relaxed))
        slot = (slot + 1) & index->mask;
    atomic_store_explicit(&index->slots[slot], entry, memory_order_release);
}

static struct frame_index *larger_index(struct frame_index *older)
{
    size_t count = older ? 2 * (older->mask + 1) : FIRST_SLOT_COUNT;
    struct frame_index *index = xcalloc(1, sizeof *index + count * sizeof *index->slots);
    index->older = older;
    index->mask = count - 1;
    for (size_t i = 0; older && i <= older->mask; i++)
        if (older->slots[i])
            add_to_index(index, older->slots[i]);
    return index;
}

void frame_table_init(struct frame_table *table)
{
    for (size_t i = 0; i < FRAME_SHARDS; i++) {
        mutex_init_for_brief_use(&table->shards[i].lock);
        table->indexes[i] = larger_index(NULL);
    }
    pthread_mutex_init(&table->block_lock, NULL);
    mutex_init_for_brief_use(&table->name_lock);
    pthread_mutex_init(&table->kernel_lock, NULL);
}

void frame_table_free(struct frame_table *table)
{
    for (size_t i = 0; i < FRAME_SHARDS; i++)
        for (struct frame_index *index = table->indexes[i], *older; index; index = older) {
            older = index->older;
            free(index);
        }
    for (size_t i = 0; i < FRAME_BLOCKS && table->blocks[i]; i++)
        pages_free(table->blocks[i], BLOCK_SIZE);
    intern_free(&table->function_keys);
    vec_free(&table->functions);
    intern_free(&table->texts);
    arena_free(&table->name_memory);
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

static const struct frame *find_in_index(const struct frame_table *table, const struct frame_index *index,
                                         uint32_t hash, const struct frame *wanted)
{
    for (size_t slot = hash & index->mask;; slot = (slot + 1) & index->mask) {
        uint64_t entry = atomic_load_explicit(&index->slots[slot], memory_order_acquire);
        if (!entry)
            return NULL;
        if (entry >> 32 != hash)
            continue;
        const struct frame *frame = frame_table_frame(table, (uint32_t)entry - 1);
        if (frame->module == wanted->module && frame->offset == wanted->offset && frame->cpumode == wanted->cpumode &&
            frame->is_return == wanted->is_return && frame->jit_code == wanted->jit_code)
            return frame;
    }
}

static const struct frame *add_frame(struct frame_table *table, size_t shard, uint32_t hash, const struct frame *wanted)
{
    SCOPED_LOCK(&table->shards[shard].lock);
    struct frame_index *index = table->indexes[shard];
    const struct frame *found = find_in_index(table, index, hash, wanted);
    if (found)
        return found;
    if (++table->shards[shard].count * 2 > index->mask)
        table->indexes[shard] = index = larger_index(index);
    uint32_t id = new_frame_id(table);
    struct frame *frame = frame_table_frame(table, id);
    *frame = *wanted;
    frame->id = id;
    add_to_index(index, (uint64_t)hash << 32 | (id + 1));
    return frame;
}

const struct frame *frame_table_intern(struct frame_table *table, const struct frame *wanted)
{
    uint64_t role = (uint64_t)wanted->cpumode << 1 | wanted->is_return;
    uint64_t key = hash_pair(wanted->offset, (uintptr_t)wanted->module + (uintptr_t)wanted->jit_code + role);
    size_t shard = key % FRAME_SHARDS;
    const struct frame *found = find_in_index(table, table->indexes[shard], key >> 32, wanted);
    return found ? found : add_frame(table, shard, key >> 32, wanted);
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

uint32_t profile_function_count(const struct profile *profile)
{
    SCOPED_LOCK((pthread_mutex_t *)&profile->frames.name_lock);
    return (uint32_t)profile->frames.functions.count;
}
