#include "view/annotate/path_weights.h"

struct annotation_weights path_weights_gather(struct path_weights *store, const struct path_set *paths,
                                              const struct event *event)
{
    store->column = (struct annotation_column){event->name};
    store->frames.count = 0;
    vec_foreach (sampled, &paths->sampled_frames) {
        const struct context *context = paths->contexts.values.items[sampled->context].bytes;
        if (context->event != event->index)
            continue;
        struct hits hits = {sampled->amount.samples, sampled->amount.weight};
        if (sampled->role == HIT_AS_LEAF)
            hits_add(&store->column.total, hits);
        if (!context->is_hidden)
            vec_push(&store->frames, (struct frame_hits){sampled->frame, 0, hits, sampled->role});
    }
    return (struct annotation_weights){&store->column, 1, store->frames.items, store->frames.count};
}
