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

/* A part of the index from places to ids, with a lock of its own so that workers seldom meet. */
struct frame_shard {
    pthread_mutex_t lock;
    struct map ids; /* plus one, by the hash of the place; a clash takes the next free key */
    char apart_from_the_next[64];
};

struct frame_table {
    struct frame_shard shards[FRAME_SHARDS];
    atomic_uint frame_count;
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
