#include "view/doctor/figures.h"
#include "view/page/model.h"

static void add_changes(struct page *page, const struct flame_tree *tree, const struct flame_diff *diff,
                        const uint32_t *copies)
{
    page->old_measure = diff->old_measure;
    vec_resize(&page->changes, page->tree->nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (i == FLAME_ROOT || copies[i])
            page->changes.items[copies[i]] = diff->nodes[i];
    if (!diff->gone)
        return;
    const char *largest = flame_node_name(tree, &tree->nodes.items[diff->largest_gone]).bytes;
    vec_push(&page->notes,
             arena_printf(&page->strings, "Not seen now: %.2f%% of before, %.2f%% in %.200s",
                          flame_diff_percent_of_old(diff, diff->gone),
                          flame_diff_percent_of_old(diff, diff->nodes[diff->largest_gone].old_total), largest));
}

void page_from_tree(struct page *page, const struct flame_tree *tree, const struct flame_diff *diff)
{
    const struct flame_measure *measure = &tree->measure;
    const char *event = arena_strdup(&page->strings, measure->event ? measure->event : "");
    vec_push(&page->events, (struct page_event){event, measure->is_time});
    page->decimals = measure->decimals;
    if (measure->samples)
        figures_write_samples(measure->samples, &page->quality);
    output_printf(&page->quality, "%s%s", measure->samples ? ", " : "",
                  diff ? "coloured by the change since an older profile" : "quality unknown: the input does not say");
    if (diff) {
        output_text(&page->quality, ". ");
        flame_diff_write_total(diff, &page->quality);
    }
    uint32_t track = intern(&page->tracks, &(struct page_track){0}, sizeof(struct page_track));

    AUTO_FREE uint32_t *copies = xcalloc(tree->nodes.count, sizeof *copies);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct flame_node *node = &tree->nodes.items[i];
        struct page_symbol symbol = {flame_node_name(tree, node).bytes, .kind = node->kind,
                                     .is_guest = node->kind == FLAME_INLINED};
        if (i != FLAME_ROOT && node->total)
            copies[i] = page_child(page, copies[node->parent], page_symbol(page, symbol, 0));
        flame_tree_add(page->tree, copies[i], node->self);
        if (node->self)
            vec_push(&page->cells, (struct page_cell){track, copies[i], .weight = node->self});
    }
    if (diff)
        add_changes(page, tree, diff, copies);
}
