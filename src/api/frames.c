#include "api/frames.h"

#include "view/flame/kind.h"

static enum sear_frame_kind kind_of(const struct frame *frame)
{
    const struct module *module = frame->module;
    enum flame_kind kind = flame_kind_of_code(module, NULL, frame->cpumode);
    if (module && module->kind == MODULE_MARK)
        return kind == FLAME_TRUNCATED ? SEAR_FRAME_TRUNCATED : SEAR_FRAME_STATE;
    if (kind == FLAME_PYTHON)
        return SEAR_FRAME_PYTHON;
    if (kind == FLAME_KERNEL)
        return SEAR_FRAME_KERNEL;
    return module && module->kind == MODULE_ANONYMOUS ? SEAR_FRAME_JIT : SEAR_FRAME_USER;
}

/* The full name of a Python function repeats its file and line. */
static const char *name_of(const struct frame *frame, const struct function *function)
{
    return !function ? NULL : frame_is_python(frame) ? function->mangled : function->name;
}

static struct public_place make_place(struct public_frames *frames, struct profile *profile, const struct frame *frame)
{
    const struct frame_scopes *scopes = frames->is_symbols_only ? NULL : frame_scopes(profile, frame);
    const struct scope symbol = {frame_function(profile, frame)};
    const enum sear_frame_kind kind = kind_of(frame);
    const bool is_mark = kind == SEAR_FRAME_TRUNCATED || kind == SEAR_FRAME_STATE;
    size_t count = scopes ? scopes->count : 1;
    struct sear_frame *made = arena_alloc(&frames->arena, count * sizeof *made);
    for (size_t i = 0; i < count; i++) {
        const struct scope *scope = scopes ? &scopes->items[i] : &symbol;
        made[i] = (struct sear_frame){
            .function = name_of(frame, scope->function),
            .module = frame->module && !is_mark ? frame->module->path : NULL,
            .file = scope->file,
            .line = scope->line,
            .kind = kind,
            .address = is_mark || kind == SEAR_FRAME_PYTHON ? 0 : frame_address(profile, frame),
            .is_inlined = i + 1 < count,
        };
    }
    return (struct public_place){made, count};
}

static void push_frame(struct public_frames *frames, struct profile *profile, const struct frame *frame)
{
    if (frame->id >= frames->places.count)
        vec_resize(&frames->places, (size_t)frame->id + 1);
    struct public_place *place = &frames->places.items[frame->id];
    if (!place->frames)
        *place = make_place(frames, profile, frame);
    for (size_t i = 0; i < place->count; i++)
        vec_push(&frames->stack, &place->frames[i]);
}

void public_frames_take_stack(struct public_frames *frames, struct profile *profile, const struct sample *sample)
{
    frames->stack.count = 0;
    if (!sample->depth)
        push_frame(frames, profile, sample->leaf);
    for (uint32_t i = 0; i < sample->depth; i++)
        push_frame(frames, profile, sample->stack[i]);
}

void public_frames_free(struct public_frames *frames)
{
    vec_free(&frames->places);
    vec_free(&frames->stack);
    arena_free(&frames->arena);
}
