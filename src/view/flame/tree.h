/* Named stacks with weights, merged from the root. It knows nothing of where they came from, so a recording and
 * a text fill it alike, and every form of flame graph is written from it. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "base/output.h"
#include "view/diff/portion.h"

/* Where two frames of one name merge, the kind that comes first here stays. */
enum flame_kind {
    FLAME_THREAD,
    FLAME_NATIVE,
    FLAME_INLINED,
    FLAME_PYTHON,
    FLAME_JIT,
    FLAME_KERNEL,
    FLAME_BLOCKED,
    FLAME_RUNNABLE,
    FLAME_UNNAMED,
    FLAME_TRUNCATED,
    FLAME_KIND_COUNT
};

/* The words of a legend, which are also the classes of the style sheet. */
extern const char *const flame_kind_names[FLAME_KIND_COUNT];

/* The node that stands for everything. No other node has it as a child or a sibling, so it also means "none". */
enum {
    FLAME_ROOT
};

struct flame_node {
    uint64_t self;
    uint64_t total; /* once finished */
    uint32_t name;
    uint32_t parent;                    /* a smaller number than the node's own */
    uint32_t first_child, next_sibling; /* in the order of their names once finished */
    uint32_t depth;
    enum flame_kind kind : 8;
    bool has_siblings;
};

/* What the weights measure. */
struct flame_measure {
    const char *event; /* NULL if unknown */
    bool is_time;      /* weights are nanoseconds, and not counts of the event */
    uint64_t samples;  /* 0 if unknown */
    unsigned decimals; /* how many of a weight's last digits are a fraction */
};

/* The weight that stands for one. */
static inline uint64_t flame_scale(const struct flame_measure *measure)
{
    uint64_t scale = 1;
    for (unsigned i = 0; i < measure->decimals; i++)
        scale *= 10;
    return scale;
}

/* Writes the point and the decimals of a weight, without zeros at the end. Nothing for a whole number. */
void flame_write_fraction(const struct flame_measure *measure, uint64_t weight, struct output *out);

struct flame_tree {
    VEC(struct flame_node) nodes;
    struct intern_table names;
    struct flame_measure measure;
    bool keeps_portions;   /* asks whoever fills it from a recording to say when the samples were taken */
    portion_list portions; /* their rows are nodes */
    struct map node_by_parent_and_name;
    struct map plain_by_signature; /* numbers of names; the values plus one */
    struct output scratch;
};

struct flame_tree *flame_tree_new(void);
void flame_tree_free(struct flame_tree *tree);
DEFINE_CLEANUP(struct flame_tree *, flame_tree_free)

/* The number of a name, which may hold any bytes. */
uint32_t flame_tree_name(struct flame_tree *tree, const char *bytes, size_t size);

/* The same for a demangled function. Once the tree is finished, it has its parameters only if another function in the
 * tree differs from it by nothing else. */
uint32_t flame_tree_function(struct flame_tree *tree, const char *demangled);

/* The parent's child of that name, made if need be. */
uint32_t flame_tree_child(struct flame_tree *tree, uint32_t parent, uint32_t name, enum flame_kind kind);

/* Counts a stack that ends at the node. Sums stop at UINT64_MAX. */
void flame_tree_add(struct flame_tree *tree, uint32_t node, uint64_t weight);

/* Sums and orders the tree. Nothing may be added afterwards. */
void flame_tree_finish(struct flame_tree *tree);

/* With a fixed period every weight is a multiple of it. At least 1. */
uint64_t flame_tree_common_divisor(const struct flame_tree *tree);

/* Whether a node of a finished tree goes by that name, with or without its parameters. */
bool flame_node_has_name(const struct flame_tree *tree, const struct flame_node *node, uint32_t name);

/* The node after all of this one's descendants in depth-first order, or FLAME_ROOT at the end. */
uint32_t flame_tree_skip(const struct flame_tree *tree, uint32_t node);

/* The next node in depth-first order, or FLAME_ROOT at the end. */
static inline uint32_t flame_tree_next(const struct flame_tree *tree, uint32_t node)
{
    uint32_t child = tree->nodes.items[node].first_child;
    return child ? child : flame_tree_skip(tree, node);
}

static inline bool flame_tree_is_empty(const struct flame_tree *tree)
{
    return tree->nodes.count == 1;
}

static inline struct interned flame_node_name(const struct flame_tree *tree, const struct flame_node *node)
{
    return tree->names.values.items[node->name];
}
