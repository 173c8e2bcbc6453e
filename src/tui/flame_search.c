#include "tui/flame_search.h"

#include <regex.h>

/* Text that is no regular expression, such as "operator[", is looked for as it stands. */
static bool *match_names(const struct flame_tree *tree, const char *text)
{
    regex_t pattern;
    bool is_pattern = regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB | REG_ICASE) == 0;
    bool *matches = xcalloc(tree->names.values.count, sizeof *matches);
    for (size_t i = 0; i < tree->names.values.count; i++) {
        const char *name = tree->names.values.items[i].bytes;
        matches[i] = is_pattern ? regexec(&pattern, name, 0, NULL, 0) == 0 : strcasestr(name, text) != NULL;
    }
    if (is_pattern)
        regfree(&pattern);
    return matches;
}

void flame_search_run(struct flame_search *search, const struct flame_tree *tree, const char *text)
{
    flame_search_free(search);
    if (!*text)
        return;
    search->matches = match_names(tree, text);
    for (uint32_t index = flame_tree_next(tree, FLAME_ROOT); index;) {
        const struct flame_node *node = &tree->nodes.items[index];
        bool matches = search->matches[node->name];
        if (matches) {
            vec_push(&search->found, (struct sort_item){UINT64_MAX - node->total, node});
            search->total += node->total;
        }
        index = matches ? flame_tree_skip(tree, index) : flame_tree_next(tree, index);
    }
    if (search->found.count)
        sort_by_key(search->found.items, search->found.count);
}

void flame_search_free(struct flame_search *search)
{
    free(search->matches);
    vec_free(&search->found);
    *search = (struct flame_search){0};
}
