#include "profile/python_callers.h"

#include "base/map.h"

static bool is_new(struct map *seen, const void *object)
{
    size_t count = seen->count;
    map_set_number(seen, (uintptr_t)object, 1);
    return seen->count > count;
}

void python_callers_of_row(struct profile *profile, const struct table *table, const struct row *row,
                           python_caller_list *out)
{
    out->count = 0;
    if (!timeline_has_python(profile_timeline(profile)))
        return;
    CLEANUP(map_free) struct map seen = {0};
    for (uint32_t i = 0; i < row->depth; i++) {
        const struct frame *frame = table->frames.items[row->stack[i]];
        if (frame_is_python(frame) && is_new(&seen, frame))
            vec_push(out, (struct python_caller){
                              frame, is_new(&seen, frame_function(profile, frame)) ? HIT_AS_CALLER : HIT_AS_REENTRY});
    }
}
