/* Takes out of a stack what the chosen view of Python leaves out. Each distinct frame is judged once. */
#include "base/text.h"
#include "perfdata/marks.h"
#include "profile/internal.h"
#include "profile/python_dispatch.h"
#include "profile/resolver.h"

enum role {
    ROLE_UNJUDGED,
    ROLE_OTHER,
    ROLE_UNNAMED,
    ROLE_DISPATCH,
    ROLE_EVALUATOR,
    ROLE_TRAMPOLINE /* that `python -X perf` makes for a function */
};

static enum role judge(struct profile *profile, const struct frame *frame)
{
    if (!frame->module || (frame->module->kind != MODULE_FILE && frame->module->kind != MODULE_ANONYMOUS))
        return ROLE_OTHER;
    const struct function *function = frame_function(profile, frame);
    if (function && text_starts_with(function->mangled, "py::"))
        return ROLE_TRAMPOLINE;
    if (frame->module->kind == MODULE_ANONYMOUS)
        return ROLE_OTHER;
    if (!function)
        return ROLE_UNNAMED;
    if (text_starts_with(function->mangled, "_PyEval_EvalFrameDefault"))
        return ROLE_EVALUATOR;
    return is_python_dispatch(function->mangled) ? ROLE_DISPATCH : ROLE_OTHER;
}

static enum role role_of(struct resolver *resolver, const struct frame *frame)
{
    if (UNLIKELY(frame->id >= resolver->roles.count))
        vec_resize(&resolver->roles, (size_t)frame->id + 1);
    uint8_t *role = &resolver->roles.items[frame->id];
    if (UNLIKELY(*role == ROLE_UNJUDGED))
        *role = judge(resolver->profile, frame);
    return *role;
}

/* The depth of the innermost native frame that evaluates Python frames, known or not, or that of the stack. */
static uint32_t find_evaluator(struct resolver *resolver)
{
    const struct frame *const *stack = resolver->stack;
    bool has_gap = false;
    for (uint32_t i = 1; i < resolver->sample.depth; i++) {
        has_gap |= is_python_gap(resolver->addresses[i - 1]);
        if (frame_is_python(stack[i - 1]) ? role_of(resolver, stack[i]) != ROLE_OTHER
                                          : has_gap && role_of(resolver, stack[i]) == ROLE_EVALUATOR)
            return i;
    }
    return resolver->sample.depth;
}

/* Code without a name is real work if it lies on the leaf's side of all Python frames. */
static bool is_dispatch(struct resolver *resolver, const struct frame *frame, const struct module *interpreter,
                        bool leads_to_python)
{
    enum role role = role_of(resolver, frame);
    if (role == ROLE_OTHER || frame->module != interpreter)
        return role == ROLE_TRAMPOLINE;
    return role != ROLE_UNNAMED || leads_to_python;
}

bool resolver_show_python(struct resolver *resolver)
{
    struct sample *sample = &resolver->sample;
    enum python_view view = resolver->profile->options.python;
    uint32_t innermost = 0, kept = 0, unwound_from = 0;
    while (innermost < sample->depth && !frame_is_python(resolver->stack[innermost]))
        innermost++;
    uint32_t evaluator = view == PYTHON_FOLDED ? find_evaluator(resolver) : sample->depth;
    const struct module *interpreter = evaluator < sample->depth ? resolver->stack[evaluator]->module : NULL;
    bool has_lost_leaf = false;
    for (uint32_t i = 0; i < sample->depth; i++) {
        const struct frame *frame = resolver->stack[i];
        if (view == PYTHON_HIDDEN && (is_python_mark(resolver->addresses[i]) || is_python_gap(resolver->addresses[i])))
            continue;
        if (interpreter && is_dispatch(resolver, frame, interpreter, i >= evaluator)) {
            has_lost_leaf |= frame == sample->leaf;
            continue;
        }
        unwound_from += i < sample->unwound_from && i < innermost;
        resolver->stack[kept] = frame;
        resolver->ids[kept] = resolver->ids[i];
        resolver->addresses[kept++] = resolver->addresses[i];
    }
    sample->unwound_from = sample->unwound_from < sample->depth ? unwound_from : kept;
    sample->depth = kept;
    return has_lost_leaf;
}

void resolver_settle_python_leaf(struct resolver *resolver)
{
    struct sample *sample = &resolver->sample;
    if (resolver->profile->options.python != PYTHON_FOLDED || role_of(resolver, sample->leaf) == ROLE_OTHER)
        return;
    resolver_find_recorded_chain(resolver);
    if (resolver_show_python(resolver)) {
        sample->leaf = resolver->stack[0];
        sample->leaf_id = resolver->ids[0];
    }
}
