/* A parent is at least as heavy as its child and less deep, so the nodes that stay are the first few in one order of
 * them all. Finding how many those are needs no sorting. */
#include "view/flame/prune.h"

struct candidate {
    uint64_t total;
    uint32_t depth, node;
    size_t cost;
};

typedef VEC(struct candidate) candidate_list;

static inline bool comes_before(const struct candidate *a, const struct candidate *b)
{
    uint64_t first = (uint64_t)a->depth << 32 | a->node, second = (uint64_t)b->depth << 32 | b->node;
    return (a->total > b->total) | ((a->total == b->total) & (first < second));
}

/* The first node of each name pays for it. */
static void list_candidates(const struct flame_tree *tree, struct flame_budget budget, candidate_list *list)
{
    AUTO_FREE uint32_t *payers_plus_one = xcalloc(tree->names.values.count, sizeof *payers_plus_one);
    vec_reserve(list, tree->nodes.count);
    for (uint32_t index = 0; index < tree->nodes.count; index++) {
        const struct flame_node *node = &tree->nodes.items[index];
        if (node->total < budget.least_total && index != FLAME_ROOT)
            continue;
        list->items[list->count++] = (struct candidate){node->total, node->depth, index, budget.bytes_per_node};
        uint32_t *payer = &payers_plus_one[node->name];
        if (!*payer || comes_before(vec_last(list), &list->items[*payer - 1]))
            *payer = (uint32_t)list->count;
    }
    for (size_t name = 0; name < tree->names.values.count; name++)
        if (payers_plus_one[name])
            list->items[payers_plus_one[name] - 1].cost += tree->names.values.items[name].size;
}

static inline void swap(struct candidate *a, struct candidate *b)
{
    struct candidate first = *a;
    *a = *b;
    *b = first;
}

/* Moves those that come before the pivot to the front, and the pivot after them. Returns where that is. */
static size_t partition(struct candidate *items, size_t count, size_t pivot, size_t *cost_before)
{
    swap(&items[pivot], &items[count - 1]);
    const struct candidate last = items[count - 1];
    size_t before = 0, cost = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        bool is_before = comes_before(&items[i], &last);
        cost += is_before * items[i].cost;
        swap(&items[i], &items[before]);
        before += is_before;
    }
    swap(&items[before], &items[count - 1]);
    *cost_before = cost;
    return before;
}

/* Moves to the front each one that finds the budget not yet overspent in its turn, and returns how many those are. */
static size_t choose(candidate_list *list, size_t bytes)
{
    size_t chosen = 0, end = list->count, spent = 0, whole_cost = 0;
    vec_foreach (candidate, list)
        whole_cost += candidate->cost;
    if (whole_cost <= bytes)
        return list->count;
    /* An input cannot know where the list lies, and so cannot make every pivot a bad one. */
    for (uint64_t random = (uintptr_t)list->items; chosen < end && spent <= bytes;) {
        random = hash_u64(random);
        size_t cost, pivot = chosen + partition(list->items + chosen, end - chosen, random % (end - chosen), &cost);
        if (spent + cost > bytes) {
            end = pivot;
        } else {
            spent += cost + list->items[pivot].cost;
            chosen = pivot + 1;
        }
    }
    return chosen;
}

bool *flame_prune(const struct flame_tree *tree, struct flame_budget budget)
{
    AUTO_VEC candidate_list list = {0};
    list_candidates(tree, budget, &list);
    bool *is_kept = xcalloc(tree->nodes.count, sizeof *is_kept);
    for (size_t i = choose(&list, budget.bytes); i-- > 0;)
        is_kept[list.items[i].node] = true;
    return is_kept;
}
