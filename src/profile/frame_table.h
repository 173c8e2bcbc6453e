/* The frames and functions of one profile. Any thread may add to it. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "binary/kernel.h"
#include "profile/frame.h"

enum {
    FRAME_SHARDS = 64,
    FRAME_BLOCK_BITS = 16,
    FRAME_BLOCKS = 1 << 13
};

/* A hash table that any thread may read while one adds to it. A full one is replaced, and kept for late readers. */
struct frame_index {
    struct frame_index *older;
    size_t mask;
    _Atomic uint64_t slots[]; /* 32 bits of the place's hash above the id plus one; 0 if empty */
};

/* The right to add to a part of the index, so that workers seldom meet. */
struct frame_shard {
    pthread_mutex_t lock;
    size_t count;
    char apart_from_the_next[64];
};

struct frame_table {
    _Atomic(struct frame_index *) indexes[FRAME_SHARDS];
    struct frame_shard shards[FRAME_SHARDS];
    atomic_uint frame_count;
    char apart_from_the_blocks[64];
    pthread_mutex_t block_lock;
    _Atomic(struct frame *) blocks[FRAME_BLOCKS];

    pthread_mutex_t name_lock;
    struct intern_table function_keys; /* numbered as the functions are */
    VEC(struct function *) functions;
    struct intern_table texts;
    struct arena name_memory;

    pthread_mutex_t kernel_lock;
    struct kernel_symbols *kernel;
    bool is_kernel_opened;
};

/* The table is zeroed already. */
void frame_table_init(struct frame_table *table);
void frame_table_free(struct frame_table *table);

/* The one frame of that place. The wanted one has no id and no names. */
const struct frame *frame_table_intern(struct frame_table *table, const struct frame *wanted);

static inline struct frame *frame_table_frame(const struct frame_table *table, uint32_t id)
{
    struct frame *block = atomic_load_explicit(&table->blocks[id >> FRAME_BLOCK_BITS], memory_order_relaxed);
    return block + (id & ((1 << FRAME_BLOCK_BITS) - 1));
}
