/* The frames and functions of one profile. Any thread may add to it. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "base/shared_set.h"
#include "binary/kernel.h"
#include "profile/frame.h"

enum {
    NAMING_DESKS = 64,
    CODE_BYTES_PER_DESK = 1 << 14, /* in a row */
    FRAME_BLOCK_BITS = 16,
    FRAME_BLOCKS = 1 << 13
};

/* Where names are given to frames. A worker names neighbouring frames, and so mostly has its desk to itself.
 * What is made there lies in the order of its making, in which the views mostly read it. */
struct naming_desk {
    pthread_mutex_t lock;
    struct arena memory;
    char apart_from_the_next[64];
};

struct frame_table {
    struct shared_set places, functions, texts;
    struct naming_desk desks[NAMING_DESKS];
    atomic_uint frame_count, function_count;
    char apart_from_the_blocks[64];
    pthread_mutex_t block_lock;
    _Atomic(struct frame *) blocks[FRAME_BLOCKS];

    pthread_mutex_t kernel_lock;
    struct kernel_symbols *kernel;
    bool is_kernel_opened;
};

/* The table is zeroed already. */
void frame_table_init(struct frame_table *table);
void frame_table_free(struct frame_table *table);

/* The one frame of that place. The wanted one has no id and no names. */
const struct frame *frame_table_intern(struct frame_table *table, const struct frame *wanted);

/* A copy without control characters: equal texts give the same pointer. */
const char *frame_table_text(struct frame_table *table, struct naming_desk *desk, const char *text);

/* The one function of that place. The wanted one has no id, and its names need not last. */
const struct function *frame_table_function(struct frame_table *table, struct naming_desk *desk,
                                            struct function wanted);

static inline struct frame *frame_table_frame(const struct frame_table *table, uint32_t id)
{
    struct frame *block = atomic_load_explicit(&table->blocks[id >> FRAME_BLOCK_BITS], memory_order_relaxed);
    return block + (id & ((1 << FRAME_BLOCK_BITS) - 1));
}
