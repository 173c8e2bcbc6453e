#include "view/diff/stacks.h"

#include <math.h>

#include "view/flame/event_choice.h"

/* Text whose weights are all this large holds periods, and not counts of samples. */
#define LEAST_PERIOD 10000

const char *const tint_names[TINT_COUNT] = {"much-less", "less", "same", "more", "much-more"};
const char *const tint_legends[TINT_COUNT] = {"under half", "costs less", "in step with the rest", "costs more",
                                              "over double, or new"};

const char *verdict_in_picture(enum verdict verdict)
{
    return verdict == VERDICT_NOISE ? "no clear change of share" : verdict_names[verdict];
}

enum tint tint_of(struct judgement judgement)
{
    if (judgement.verdict == VERDICT_MORE)
        return judgement.ratio > 2 ? TINT_MUCH_MORE : TINT_MORE;
    if (judgement.verdict == VERDICT_LESS)
        return judgement.ratio < 0.5 ? TINT_MUCH_LESS : TINT_LESS;
    return TINT_SAME;
}

static double weight_of_one_sample(const struct flame_tree *tree, double total)
{
    if (tree->measure.samples)
        return total / (double)tree->measure.samples;
    uint64_t least = UINT64_MAX, divisor = flame_tree_common_divisor(tree), scale = flame_scale(&tree->measure);
    vec_foreach (node, &tree->nodes)
        least = node->self ? min_u64(least, node->self) : least;
    if (least / scale < LEAST_PERIOD)
        return (double)scale;
    return (double)(divisor / scale >= LEAST_PERIOD ? divisor : least);
}

/* What did not come from a recording has no times, and its samples must be inferred from the weights. */
static void complete_portions(struct flame_tree *tree)
{
    double total = 0;
    uint64_t unaccounted = 0;
    vec_foreach (node, &tree->nodes) {
        total += (double)node->self;
        unaccounted += node->self;
    }
    vec_foreach (portion, &tree->portions)
        unaccounted -= portion->weight;
    if (!unaccounted)
        return;
    tree->portions.count = 0;
    double unit = weight_of_one_sample(tree, total);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        uint64_t self = tree->nodes.items[i].self;
        double samples = (double)self / unit + 0.5;
        if (self)
            vec_push(&tree->portions, (struct portion){i, 0, self, samples < 0x1p53 ? (uint64_t)samples : 1ULL << 53});
    }
}

/* Its number, or FLAME_ROOT. */
static uint32_t sole_thread(const struct flame_tree *tree)
{
    uint32_t first = tree->nodes.items[FLAME_ROOT].first_child;
    vec_foreach (node, &tree->nodes)
        if (node->depth == 1 && (node != &tree->nodes.items[first] || node->kind != FLAME_THREAD))
            return FLAME_ROOT;
    return first;
}

static uint32_t adopt_name(struct flame_tree *tree, const struct flame_tree *old, uint64_t name)
{
    return flame_tree_name(tree, old->names.values.items[name].bytes, old->names.values.items[name].size);
}

/* The old portions follow the tree's own. Two builds of a program often differ in name, and so do their threads. */
static void graft(struct flame_tree *tree, const struct flame_tree *old)
{
    uint32_t old_thread = sole_thread(old), thread = sole_thread(tree);
    AUTO_FREE uint32_t *moved_to = xcalloc(old->nodes.count, sizeof *moved_to);
    for (uint32_t i = 1; i < old->nodes.count; i++) {
        const struct flame_node *node = &old->nodes.items[i];
        moved_to[i] = thread && i == old_thread ? thread
                                                : flame_tree_child(tree, moved_to[node->parent],
                                                                   adopt_name(tree, old, node->name), node->kind);
    }
    map_foreach (entry, &old->plain_by_signature)
        map_set_number(&tree->plain_by_signature, adopt_name(tree, old, entry->key),
                       (uint64_t)adopt_name(tree, old, entry->value.number - 1) + 1);
    vec_foreach (portion, &old->portions) {
        vec_push(&tree->portions, *portion);
        vec_last(&tree->portions)->row = moved_to[portion->row];
    }
}

static void sum_old_weights(struct flame_diff *diff, const struct flame_tree *tree, const portion_list *before)
{
    vec_foreach (portion, before)
        diff->nodes[portion->row].old_self += portion->weight;
    for (uint32_t i = (uint32_t)tree->nodes.count; i-- > 0;) {
        const struct flame_node *node = &tree->nodes.items[i];
        struct node_change *change = &diff->nodes[i];
        change->old_total += change->old_self;
        if (i == FLAME_ROOT)
            break;
        diff->nodes[node->parent].old_total += change->old_total;
        if (node->total || (node->parent != FLAME_ROOT && !tree->nodes.items[node->parent].total))
            continue;
        diff->nodes[node->parent].gone += change->old_total;
        diff->gone += change->old_total;
        if (!diff->largest_gone || change->old_total > diff->nodes[diff->largest_gone].old_total)
            diff->largest_gone = i;
    }
}

/* Most nodes have too few samples to be tested, and become part of their parents' rows. So does one with all the
 * samples of its parent, since a long chain of calls is one question and not many. */
static void judge_nodes(struct flame_diff *diff, const struct flame_tree *tree, portion_list *before,
                        portion_list *after)
{
    const struct flame_node *nodes = tree->nodes.items;
    AUTO_FREE uint64_t *samples = xcalloc(tree->nodes.count, sizeof *samples);
    vec_foreach (portion, &tree->portions)
        samples[portion->row] += portion->samples;
    for (size_t i = tree->nodes.count; --i > 0;)
        samples[nodes[i].parent] += samples[i];

    AUTO_FREE uint32_t *row_of = xcalloc(tree->nodes.count, sizeof *row_of);
    AUTO_VEC VEC(uint32_t) parents = {0};
    AUTO_FREE bool *is_kernel = xcalloc(tree->nodes.count, sizeof *is_kernel);
    vec_push(&parents, NO_PARENT);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        row_of[i] = row_of[nodes[i].parent];
        if (samples[i] >= LEAST_TESTED_SAMPLES && samples[i] < samples[nodes[i].parent]) {
            vec_push(&parents, row_of[i]);
            row_of[i] = (uint32_t)parents.count - 1;
            is_kernel[row_of[i]] = nodes[i].kind == FLAME_KERNEL;
        }
    }
    vec_foreach (portion, &tree->portions)
        portion->row = row_of[portion->row];
    AUTO_FREE struct judgement *judgements =
        judge_changes(&(struct evidence){before, after, parents.count, parents.items, is_kernel, 1});
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (samples[i] >= LEAST_TESTED_SAMPLES)
            diff->nodes[i].judgement = judgements[row_of[i]];
}

static bool are_comparable(const char *a, const char *b)
{
    return !a || !b || (strcspn(a, ":/") == strcspn(b, ":/") && strncmp(a, b, strcspn(a, ":/")) == 0) ||
           (flame_event_is_time(a) && flame_event_is_time(b));
}

/* Text may count samples where a recording sums their periods. */
static double ratio_of_totals(const struct flame_tree *old, uint64_t old_total, const struct flame_tree *tree)
{
    if (!old_total || old->measure.is_time != tree->measure.is_time || !old->measure.event != !tree->measure.event)
        return NAN;
    double before = (double)old_total / (double)flame_scale(&old->measure);
    return (double)tree->nodes.items[FLAME_ROOT].total / (double)flame_scale(&tree->measure) / before;
}

void flame_diff_write_total(const struct flame_diff *diff, struct output *out)
{
    if (!isnan(diff->total_ratio))
        output_printf(out, "The total is %.0f%% %s. ", 100 * fabs(diff->total_ratio - 1),
                      diff->total_ratio < 1 ? "lower" : "higher");
    output_text(out, "Colours are relative to the rest");
}

struct error *flame_diff_make(struct flame_diff *diff, struct flame_tree *old, struct flame_tree *tree)
{
    if (flame_tree_is_empty(old))
        return error_new("the older profile has no samples to compare with");
    if (!are_comparable(old->measure.event, tree->measure.event))
        return error_hint(
            error_new("the older profile counts %s, and the newer %s", old->measure.event, tree->measure.event),
            "Choose an event that both have with -e.");
    complete_portions(old);
    complete_portions(tree);
    size_t own_count = tree->portions.count;
    graft(tree, old);
    flame_tree_finish(tree);

    diff->old_measure = old->measure;
    diff->old_measure.event = NULL;
    diff->nodes = xcalloc(tree->nodes.count, sizeof *diff->nodes);
    vec_reserve(&tree->portions, 1);
    portion_list after = {tree->portions.items, own_count};
    portion_list before = {tree->portions.items + own_count, tree->portions.count - own_count};
    sum_old_weights(diff, tree, &before);
    diff->total_ratio = ratio_of_totals(old, diff->nodes[FLAME_ROOT].old_total, tree);
    judge_nodes(diff, tree, &before, &after);
    vec_free(&tree->portions);
    return NULL;
}

void flame_diff_free(struct flame_diff *diff)
{
    free(TAKE(diff->nodes));
}
