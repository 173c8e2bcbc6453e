#include "view/flame/tree.h"

#include "view/flame/plain_name.h"

const char *const flame_kind_names[FLAME_KIND_COUNT] = {
    [FLAME_THREAD] = "thread",       [FLAME_NATIVE] = "native",
    [FLAME_INLINED] = "inlined",     [FLAME_JIT] = "JIT",
    [FLAME_KERNEL] = "kernel",       [FLAME_UNNAMED] = "unnamed",
    [FLAME_TRUNCATED] = "truncated", [FLAME_PYTHON] = "Python",
    [FLAME_BLOCKED] = "blocked",     [FLAME_RUNNABLE] = "runnable",
};

void flame_write_fraction(const struct flame_measure *measure, uint64_t weight, struct output *out)
{
    uint64_t fraction = weight % flame_scale(measure);
    if (!fraction)
        return;
    int digits = (int)measure->decimals;
    for (; fraction % 10 == 0; fraction /= 10)
        digits--;
    output_char(out, '.');
    output_zero_padded(out, fraction, digits);
}

struct flame_tree *flame_tree_new(void)
{
    struct flame_tree *tree = xcalloc(1, sizeof *tree);
    struct flame_node root = {.name = flame_tree_name(tree, "all", strlen("all")), .kind = FLAME_THREAD};
    vec_push(&tree->nodes, root);
    return tree;
}

void flame_tree_free(struct flame_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->portions);
    intern_free(&tree->names);
    map_free(&tree->node_by_parent_and_name);
    map_free(&tree->plain_by_signature);
    output_free(&tree->scratch);
    free(tree);
}

uint32_t flame_tree_name(struct flame_tree *tree, const char *bytes, size_t size)
{
    return intern(&tree->names, bytes, size);
}

static uint32_t plain_name(struct flame_tree *tree, const char *demangled, bool with_parameters)
{
    struct output *name = &tree->scratch;
    name->size = 0;
    plain_name_write(name, demangled, with_parameters);
    return name->size ? flame_tree_name(tree, name->data, name->size)
                      : flame_tree_name(tree, demangled, strlen(demangled));
}

uint32_t flame_tree_function(struct flame_tree *tree, const char *demangled)
{
    uint32_t signature = plain_name(tree, demangled, true);
    uint32_t plain = strchr(demangled, '(') ? plain_name(tree, demangled, false) : signature;
    if (plain != signature)
        map_set_number(&tree->plain_by_signature, signature, (uint64_t)plain + 1);
    return signature;
}

static uint64_t child_key(uint32_t parent, uint32_t name)
{
    return (uint64_t)parent << 32 | name;
}

/* Most nodes have one child, so the first is found through its parent and only the others through the map. */
static uint32_t find_child(const struct flame_tree *tree, uint32_t parent, uint32_t name)
{
    uint32_t first = tree->nodes.items[parent].first_child;
    if (!first || tree->nodes.items[first].name == name)
        return first;
    return (uint32_t)map_get(&tree->node_by_parent_and_name, child_key(parent, name)).number;
}

uint32_t flame_tree_child(struct flame_tree *tree, uint32_t parent, uint32_t name, enum flame_kind kind)
{
    uint32_t child = find_child(tree, parent, name);
    if (child) {
        if (kind < tree->nodes.items[child].kind)
            tree->nodes.items[child].kind = kind;
        return child;
    }
    child = (uint32_t)tree->nodes.count;
    struct flame_node *above = &tree->nodes.items[parent];
    struct flame_node node = {.name = name, .parent = parent, .depth = above->depth + 1, .kind = kind};
    if (above->first_child) {
        map_set_number(&tree->node_by_parent_and_name, child_key(parent, name), child);
        node.has_siblings = tree->nodes.items[above->first_child].has_siblings = true;
    } else {
        above->first_child = child;
    }
    vec_push(&tree->nodes, node);
    return child;
}

static void add_saturating(uint64_t *sum, uint64_t weight)
{
    if (__builtin_add_overflow(*sum, weight, sum))
        *sum = UINT64_MAX;
}

void flame_tree_add(struct flame_tree *tree, uint32_t node, uint64_t weight)
{
    add_saturating(&tree->nodes.items[node].self, weight);
}

/* The nodes that share a name, chained through next_sibling. */
struct namesakes {
    struct interned name;
    uint32_t first;
};

static int last_name_first(const void *left, const void *right)
{
    const struct interned *a = &((const struct namesakes *)left)->name, *b = &((const struct namesakes *)right)->name;
    int order = memcmp(b->bytes, a->bytes, min_u64(a->size, b->size));
    return order ? order : compare_u64(b->size, a->size);
}

/* Sorts the names, which are far fewer than the nodes, and then puts each node in front of its siblings. */
static void order_siblings(struct flame_tree *tree)
{
    struct flame_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *firsts = xcalloc(tree->names.values.count, sizeof *firsts);
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        if (!nodes[node].has_siblings)
            continue;
        nodes[nodes[node].parent].first_child = FLAME_ROOT;
        nodes[node].next_sibling = firsts[nodes[node].name];
        firsts[nodes[node].name] = node;
    }
    AUTO_VEC VEC(struct namesakes) groups = {0};
    for (size_t name = 0; name < tree->names.values.count; name++)
        if (firsts[name])
            vec_push(&groups, (struct namesakes){tree->names.values.items[name], firsts[name]});
    vec_sort(&groups, last_name_first);
    vec_foreach (group, &groups) {
        for (uint32_t node = group->first, next; node; node = next) {
            struct flame_node *parent = &nodes[nodes[node].parent];
            next = nodes[node].next_sibling;
            nodes[node].next_sibling = parent->first_child;
            parent->first_child = node;
        }
    }
}

/* What each name that is in use is to be shown as, for the caller to free. */
static uint32_t *choose_names(const struct flame_tree *tree)
{
    size_t count = tree->names.values.count;
    uint32_t *shown = xcalloc(count, sizeof *shown);
    AUTO_FREE uint32_t *overloads = xcalloc(count, sizeof *overloads);
    vec_foreach (node, &tree->nodes)
        shown[node->name] = node->name;
    map_foreach (entry, &tree->plain_by_signature)
        overloads[entry->value.number - 1] += shown[entry->key] != 0;
    map_foreach (entry, &tree->plain_by_signature)
        if (overloads[entry->value.number - 1] == 1)
            shown[entry->key] = (uint32_t)(entry->value.number - 1);
    return shown;
}

/* Whether any node would get the name of a sibling. */
static bool would_clash(const struct flame_tree *tree, const uint32_t *shown)
{
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct flame_node *node = &tree->nodes.items[i];
        uint32_t name = shown[node->name];
        bool is_in_use = shown[name] || name == tree->nodes.items[FLAME_ROOT].name;
        if (node->has_siblings && name != node->name && is_in_use && find_child(tree, node->parent, name))
            return true;
    }
    return false;
}

static void grow_again(struct flame_tree *tree, const uint32_t *shown)
{
    size_t count = tree->nodes.count;
    AUTO_FREE uint32_t *moved_to = xcalloc(count, sizeof *moved_to);
    map_free(&tree->node_by_parent_and_name);
    tree->nodes.items[FLAME_ROOT].first_child = FLAME_ROOT;
    tree->nodes.count = 1;
    /* No node moves to a later place, so each is read before it is overwritten. */
    for (size_t i = 1; i < count; i++) {
        struct flame_node old = tree->nodes.items[i];
        moved_to[i] = flame_tree_child(tree, moved_to[old.parent], shown[old.name], old.kind);
        flame_tree_add(tree, moved_to[i], old.self);
    }
    vec_foreach (portion, &tree->portions)
        portion->row = moved_to[portion->row];
}

static void drop_needless_parameters(struct flame_tree *tree)
{
    AUTO_FREE uint32_t *shown = choose_names(tree);
    if (would_clash(tree, shown)) {
        grow_again(tree, shown);
        return;
    }
    for (size_t i = 1; i < tree->nodes.count; i++)
        tree->nodes.items[i].name = shown[tree->nodes.items[i].name];
}

void flame_tree_finish(struct flame_tree *tree)
{
    if (tree->plain_by_signature.count)
        drop_needless_parameters(tree);
    map_free(&tree->node_by_parent_and_name);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct flame_node *node = &tree->nodes.items[i];
        add_saturating(&node->total, node->self);
        if (i != FLAME_ROOT)
            add_saturating(&tree->nodes.items[node->parent].total, node->total);
    }
    order_siblings(tree);
}

uint64_t flame_tree_common_divisor(const struct flame_tree *tree)
{
    uint64_t divisor = 0;
    vec_foreach (node, &tree->nodes) {
        for (uint64_t other = divisor == 1 ? 0 : node->self; other;) {
            uint64_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return max_u64(divisor, 1);
}

bool flame_node_has_name(const struct flame_tree *tree, const struct flame_node *node, uint32_t name)
{
    return node->name == name || map_get(&tree->plain_by_signature, name).number == (uint64_t)node->name + 1;
}

uint32_t flame_tree_skip(const struct flame_tree *tree, uint32_t node)
{
    const struct flame_node *nodes = tree->nodes.items;
    while (node != FLAME_ROOT && !nodes[node].next_sibling)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}
