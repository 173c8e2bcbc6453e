#include "view/flame/folded.h"

#include "base/text.h"

/* The name with a semicolon after it, and nothing in it that could break a line. */
static struct interned fold_name(struct arena *arena, struct interned name)
{
    char *text = arena_copy(arena, name.bytes, (size_t)name.size + 1);
    for (size_t i = 0; i < name.size; i++)
        if (text[i] == ';' || text[i] == 0)
            text[i] = text[i] ? ':' : '?';
    text_disarm(text);
    size_t size = strlen(text);
    text[size] = ';';
    return (struct interned){text, (uint32_t)size + 1};
}

static void write_weight(const struct flame_measure *measure, uint64_t weight, struct output *out)
{
    output_char(out, ' ');
    output_unsigned(out, weight / flame_scale(measure), 0);
    flame_write_fraction(measure, weight, out);
}

void flame_write_folded(const struct flame_tree *tree, const struct flame_diff *diff, struct output *out)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct interned *names = arena_alloc(&arena, tree->names.values.count * sizeof *names);
    for (size_t i = 0; i < tree->names.values.count; i++)
        names[i] = fold_name(&arena, tree->names.values.items[i]);

    CLEANUP(output_free) struct output path = {0};
    output_make_room(&path, 1);
    AUTO_VEC VEC(size_t) path_size_at_depth = {0};
    vec_push(&path_size_at_depth, 0);
    for (uint32_t i = flame_tree_next(tree, FLAME_ROOT); i && !out->failure; i = flame_tree_next(tree, i)) {
        const struct flame_node *node = &tree->nodes.items[i];
        path_size_at_depth.count = node->depth;
        path.size = *vec_last(&path_size_at_depth);
        output_bytes(&path, names[node->name].bytes, names[node->name].size);
        vec_push(&path_size_at_depth, path.size);
        if (node->self || (diff && diff->nodes[i].old_self)) {
            output_bytes(out, path.data, path.size - 1);
            if (diff)
                write_weight(&diff->old_measure, diff->nodes[i].old_self, out);
            write_weight(&tree->measure, node->self, out);
            output_char(out, '\n');
        }
    }
}
