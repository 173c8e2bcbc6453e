#include "base/parallel.h"
#include "perfdata/marks.h"
#include "profile/internal.h"

void frame_table_init(struct frame_table *table)
{
    *table = (struct frame_table){
        .frame_lock = PTHREAD_MUTEX_INITIALIZER,
        .name_lock = PTHREAD_MUTEX_INITIALIZER,
        .kernel_lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

void frame_table_free(struct frame_table *table)
{
    intern_free(&table->frame_keys);
    vec_free(&table->frames);
    arena_free(&table->frame_memory);
    intern_free(&table->function_keys);
    vec_free(&table->functions);
    intern_free(&table->texts);
    arena_free(&table->name_memory);
    if (table->kernel)
        kernel_symbols_close(table->kernel);
}

const struct frame *profile_frame(struct profile *profile, struct module *module, uint64_t offset, uint8_t cpumode,
                                  bool is_return)
{
    struct frame_table *table = &profile->frames;
    const uint64_t key[] = {(uintptr_t)module, offset, (uint64_t)cpumode << 1 | is_return};
    SCOPED_LOCK(&table->frame_lock);
    uint32_t id = intern(&table->frame_keys, key, sizeof key);
    if (id == table->frames.count) {
        struct frame *frame = arena_new(&table->frame_memory, struct frame);
        *frame = (struct frame){module, offset, id, cpumode, is_return};
        vec_push(&table->frames, frame);
    }
    return table->frames.items[id];
}

bool frame_is_truncation(const struct frame *frame)
{
    return frame->module && frame->module->kind == MODULE_MARK && is_truncation_mark(frame->offset);
}

uint32_t profile_frame_count(const struct profile *profile)
{
    SCOPED_LOCK((pthread_mutex_t *)&profile->frames.frame_lock);
    return (uint32_t)profile->frames.frames.count;
}

uint32_t profile_function_count(const struct profile *profile)
{
    SCOPED_LOCK((pthread_mutex_t *)&profile->frames.name_lock);
    return (uint32_t)profile->frames.functions.count;
}
