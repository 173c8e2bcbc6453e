#include "capture/python/fit.h"

#define NO_HOST SIZE_MAX

/* Below a frame lie its return address and the registers that its callees saved for it. */
#define SAVED_STATE_SIZE 96

struct fitting {
    struct python_fit *fit;
    const struct python_reading *reading;
    const struct native_stack *native;
};

/* Offsets into the sample's stack copy. */
struct extent {
    size_t start, end;
};

/* Where a frame begins. One whose place is unknown begins where the copy ends. */
static size_t frame_offset(const struct native_stack *native, size_t frame)
{
    const struct frame_places *places = &native->places;
    size_t size = native->sample->user_stack_size;
    return frame < places->count ? min_u64(places->stack_pointers[frame] - places->stack_pointers[0], size) : size;
}

/* Whether that frame is still in the call that it was in: it and its callee have not changed by a byte. */
static bool stands_still(const struct fitting *fitting, size_t frame)
{
    const struct python_reading *reading = fitting->reading;
    const struct native_stack *native = fitting->native;
    /* A frame that had no callee can call a function that waits, and look the same. */
    if (frame == 0 && reading->may_have_blocked)
        return false;
    if (reading->is_stack_unchanged)
        return true;
    frame = min_u64(frame, native->places.count - 1);
    size_t own = frame_offset(native, frame);
    struct extent extent = {min_u64(own - min_u64(own, SAVED_STATE_SIZE), frame_offset(native, frame - (frame > 0))),
                            frame_offset(native, frame + 1)};
    return extent.start < extent.end && extent.end <= reading->later_stack.count &&
           memcmp(reading->later_stack.items + extent.start, native->sample->user_stack + extent.start,
                  extent.end - extent.start) == 0;
}

static void find_evaluators(const struct fitting *fitting)
{
    for (size_t frame = 0; frame < fitting->native->depth; frame++)
        if (python_binary_evaluates_at(fitting->reading->binary,
                                       fitting->native->addresses[frame] - fitting->reading->bias))
            vec_push(&fitting->fit->evaluators, frame);
}

static void find_groups(const struct fitting *fitting)
{
    const struct python_frame *frames = fitting->reading->frames.items;
    for (size_t first = 0, i = 0, count = fitting->reading->frames.count; i < count; i++) {
        if (!frames[i].is_entry && i + 1 < count)
            continue;
        vec_push(&fitting->fit->groups, (struct python_group){first, i + 1 - first, NO_HOST});
        first = i + 1;
    }
}

static const struct python_frame *entry_of(const struct fitting *fitting, const struct python_group *group)
{
    return &fitting->reading->frames.items[group->first + group->count - 1];
}

/* The first frame of the evaluator from that frame outward, or the depth. */
static size_t next_evaluator(const struct fitting *fitting, size_t frame)
{
    vec_foreach (evaluator, &fitting->fit->evaluators)
        if (*evaluator >= frame)
            return *evaluator;
    return fitting->native->depth;
}

/* Where the places of the native frames are unknown, only their order is left to go by. */
static void place_by_anchors(const struct fitting *fitting)
{
    const struct frame_places *places = &fitting->native->places;
    size_t frame = 0, unplaced = places->count - 1;
    vec_foreach (group, &fitting->fit->groups) {
        uint64_t anchor = entry_of(fitting, group)->anchor;
        if (anchor && anchor < places->stack_pointers[0])
            continue;
        while (frame + 1 < places->count && anchor >= places->stack_pointers[frame + 1])
            frame++;
        if (anchor && frame + 1 < places->count) {
            group->host = frame;
            continue;
        }
        size_t host = next_evaluator(fitting, anchor ? unplaced : frame + 1);
        if (host < fitting->native->depth || !fitting->native->is_whole)
            group->host = host;
        unplaced = host + 1;
    }
}

/* The innermost call of the evaluator may not have entered its frame yet, or have left it. */
static void place_from_root(const struct fitting *fitting)
{
    struct python_fit *fit = fitting->fit;
    size_t groups = fit->groups.count, evaluators = fit->evaluators.count;
    if (fitting->reading->is_stack_unchanged && groups != evaluators && groups + 1 != evaluators)
        return;
    while (groups && evaluators)
        fit->groups.items[--groups].host = fit->evaluators.items[--evaluators];
}

/* Whoever calls the evaluator keeps the frame object, in its own frame or in a register that the evaluator saves. */
static bool mentions(const struct native_stack *native, size_t evaluator, uint64_t address)
{
    size_t start = frame_offset(native, evaluator), end = frame_offset(native, evaluator + 2);
    return memmem(native->sample->user_stack + start, end - start, &address, sizeof address) != NULL;
}

static void place_from_leaf(const struct fitting *fitting)
{
    struct python_fit *fit = fitting->fit;
    const struct native_stack *native = fitting->native;
    size_t evaluator = next_evaluator(fitting, 0);
    if (!stands_still(fitting, evaluator))
        return;
    bool has_begun = fitting->reading->is_stack_unchanged && evaluator + 2 >= native->places.count;
    vec_foreach (group, &fit->groups) {
        has_begun = has_begun || mentions(native, evaluator, entry_of(fitting, group)->address);
        if (has_begun) {
            group->host = evaluator;
            evaluator = next_evaluator(fitting, evaluator + 1);
        }
    }
}

/* While a frame stands still, so do all its callers. */
static void drop_what_has_moved(const struct fitting *fitting)
{
    struct python_fit *fit = fitting->fit;
    size_t kept = 0;
    bool has_newer = false;
    vec_foreach (group, &fit->groups) {
        if (group->host == NO_HOST) {
            has_newer = true;
            kept = 0;
        } else if (kept || (!(has_newer && group->host == 0) && stands_still(fitting, group->host))) {
            fit->groups.items[kept++] = *group;
        }
    }
    fit->groups.count = kept;
}

static void find_gap(const struct fitting *fitting)
{
    struct python_fit *fit = fitting->fit;
    const struct python_reading *reading = fitting->reading;
    size_t first_host = fit->groups.count ? fit->groups.items[0].host : NO_HOST, bare = 0;
    while (bare < fit->evaluators.count && fit->evaluators.items[bare] < first_host)
        bare++;
    bool is_between_frames =
        bare == 1 && fit->groups.count && reading->is_stack_unchanged && !reading->may_have_blocked;
    bool is_out_of_sight = !fit->groups.count && !fitting->native->is_whole && reading->frames.count;
    if ((!bare && !is_out_of_sight) || is_between_frames)
        return;
    fit->gap = reading->is_torn ? PYTHON_GAP_TORN : reading->frames.count ? PYTHON_GAP_MISFIT : PYTHON_GAP_UNREAD;
    fit->gap_host = bare ? fit->evaluators.items[bare - 1] : fitting->native->depth;
}

void python_fit_find(struct python_fit *fit, const struct python_reading *reading, const struct native_stack *native)
{
    const struct fitting fitting = {fit, reading, native};
    fit->groups.count = fit->evaluators.count = 0;
    fit->gap = 0;
    find_evaluators(&fitting);
    find_groups(&fitting);
    if (fit->groups.count && entry_of(&fitting, fit->groups.items)->anchor)
        place_by_anchors(&fitting);
    else if (native->is_whole && !reading->is_truncated)
        place_from_root(&fitting);
    else
        place_from_leaf(&fitting);
    drop_what_has_moved(&fitting);
    find_gap(&fitting);
}

void python_fit_free(struct python_fit *fit)
{
    vec_free(&fit->groups);
    vec_free(&fit->evaluators);
}
