#include "view/flame/prune.h"

/* The children of the nodes that are kept so far, as a binary heap. */
struct frontier {
    const struct flame_node *nodes;
    VEC(uint32_t) heap;
};

static bool comes_before(const struct frontier *frontier, uint32_t left, uint32_t right)
{
    const struct flame_node *a = &frontier->nodes[left], *b = &frontier->nodes[right];
    if (a->total != b->total)
        return a->total > b->total;
    return a->depth != b->depth ? a->depth < b->depth : left < right;
}

static void push(struct frontier *frontier, uint32_t node)
{
    size_t slot = frontier->heap.count;
    vec_push(&frontier->heap, node);
    uint32_t *heap = frontier->heap.items;
    for (; slot && comes_before(frontier, node, heap[(slot - 1) / 2]); slot = (slot - 1) / 2)
        heap[slot] = heap[(slot - 1) / 2];
    heap[slot] = node;
}

static uint32_t pop(struct frontier *frontier)
{
    uint32_t *heap = frontier->heap.items;
    size_t count = --frontier->heap.count, slot = 0;
    uint32_t first = heap[0], moved = heap[count];
    for (size_t child = 1; child < count; slot = child, child = 2 * child + 1) {
        child += child + 1 < count && comes_before(frontier, heap[child + 1], heap[child]);
        if (!comes_before(frontier, heap[child], moved))
            break;
        heap[slot] = heap[child];
    }
    heap[slot] = moved;
    return first;
}

bool *flame_prune(const struct flame_tree *tree, struct flame_budget budget)
{
    bool *is_kept = xcalloc(tree->nodes.count, sizeof *is_kept);
    AUTO_FREE bool *is_paid_for = xcalloc(tree->names.values.count, sizeof *is_paid_for);
    struct frontier frontier = {tree->nodes.items};
    push(&frontier, FLAME_ROOT);
    for (size_t spent = 0; frontier.heap.count && spent <= budget.bytes;) {
        uint32_t index = pop(&frontier);
        const struct flame_node *node = &frontier.nodes[index];
        is_kept[index] = true;
        spent += budget.bytes_per_node + (is_paid_for[node->name] ? 0 : flame_node_name(tree, node).size);
        is_paid_for[node->name] = true;
        for (uint32_t child = node->first_child; child; child = frontier.nodes[child].next_sibling)
            if (frontier.nodes[child].total >= budget.least_total)
                push(&frontier, child);
    }
    vec_free(&frontier.heap);
    return is_kept;
}
