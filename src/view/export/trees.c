#include "view/export/trees.h"

#include "base/text.h"
#include "view/flame/label.h"

void stacks_from_tree(struct stack_set *set, const struct flame_tree *tree)
{
    if (flame_tree_is_empty(tree))
        return;
    stack_set_add_measure(set, (struct stack_measure){tree->measure.event,
                                                      tree->measure.is_time ? STACK_UNIT_TIME : STACK_UNIT_COUNT,
                                                      .decimals = tree->measure.decimals});
    const struct flame_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *frame_by_node = xcalloc(tree->nodes.count, sizeof *frame_by_node);
    AUTO_VEC VEC(uint32_t) frames = {0};
    for (uint32_t leaf = flame_tree_next(tree, FLAME_ROOT); leaf; leaf = flame_tree_next(tree, leaf)) {
        const char *name = flame_node_name(tree, &nodes[leaf]).bytes;
        frame_by_node[leaf] = stack_set_add_frame(set, (struct stack_frame){name, name, .kind = nodes[leaf].kind});
        if (!nodes[leaf].self)
            continue;
        frames.count = 0;
        uint32_t node = leaf;
        for (; nodes[node].kind != FLAME_THREAD; node = nodes[node].parent)
            vec_push(&frames, frame_by_node[node]);
        struct stack_thread thread = {node ? flame_node_name(tree, &nodes[node]).bytes : NULL};
        stack_set_add(set, (struct summed_stack){frames.items, (uint32_t)frames.count,
                                                 stack_set_add_thread(set, thread), .weight = nodes[leaf].self});
    }
}

static struct flame_label label_of(struct flame_tree *tree, const struct stack_frame *frame)
{
    bool is_demangled = frame->module && (frame->kind == FLAME_NATIVE || frame->kind == FLAME_INLINED);
    uint32_t name =
        is_demangled ? flame_tree_function(tree, frame->name) : flame_tree_name(tree, frame->name, strlen(frame->name));
    return (struct flame_label){name, frame->kind};
}

static struct flame_measure measure_of(struct flame_tree *tree, const struct stack_measure *measure)
{
    bool is_time = stack_measure_is_time(measure);
    bool names_unit = !is_time && !text_equals(measure->unit, STACK_UNIT_COUNT);
    AUTO_FREE char *both = names_unit ? xasprintf("%s of %s", measure->unit, measure->event) : NULL;
    const char *event = both ? both : measure->event;
    return (struct flame_measure){event ? intern_string(&tree->names, event) : NULL, is_time,
                                  .decimals = measure->decimals};
}

void stacks_to_tree(const struct stack_set *set, struct flame_tree *tree)
{
    if (!set->measures.count)
        return;
    tree->measure = measure_of(tree, set->measures.items);
    AUTO_FREE struct flame_label *labels = xcalloc(set->frames.values.count + 1, sizeof *labels);
    for (uint32_t i = 0; i < set->frames.values.count; i++)
        labels[i] = label_of(tree, stack_set_frame(set, i));
    vec_foreach (stack, &set->stacks) {
        const char *thread = stack_set_thread(set, stack->thread)->name;
        uint32_t node = FLAME_ROOT;
        if (thread)
            node = flame_tree_child(tree, node, flame_tree_name(tree, thread, strlen(thread)), FLAME_THREAD);
        for (uint32_t i = stack->depth; i-- > 0;)
            node = flame_tree_child(tree, node, labels[stack->frames[i]].name, labels[stack->frames[i]].kind);
        flame_tree_add(tree, node, stack->weight);
        tree->measure.samples += stack->count;
    }
    if (!stack_set_knows_counts(set))
        tree->measure.samples = 0;
}
