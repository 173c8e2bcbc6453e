/* The frames and functions of one profile. Only the first sight of each takes a lock. */
#pragma once

#include "base/intern.h"
#include "binary/kernel.h"
#include "profile/frame.h"

struct frame_table {
    pthread_mutex_t frame_lock;
    struct intern_table frame_keys; /* numbered as the frames are */
    VEC(struct frame *) frames;
    struct arena frame_memory;

    pthread_mutex_t name_lock;
    struct intern_table function_keys; /* numbered as the functions are */
    VEC(struct function *) functions;
    struct intern_table texts;
    struct arena name_memory;

    pthread_mutex_t kernel_lock;
    struct kernel_symbols *kernel;
    bool is_kernel_opened;
};

void frame_table_init(struct frame_table *table);
void frame_table_free(struct frame_table *table);
