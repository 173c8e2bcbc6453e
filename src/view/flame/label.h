/* The name and the kind that a place in a recording has in a flame tree. */
#pragma once

#include "profile/frame.h"
#include "view/flame/tree.h"

struct flame_label {
    uint32_t name;
    enum flame_kind kind;
};

/* Set the tree and zero the rest. */
struct flame_labeller {
    struct flame_tree *tree;
    struct map name_by_function, name_by_module; /* plus one */
};

struct flame_label flame_label_thread(struct flame_labeller *labeller, const char *comm);

/* The module and the function may be NULL. The line matters only to Python. */
struct flame_label flame_label_code(struct flame_labeller *labeller, const struct module *module,
                                    const struct function *function, uint32_t cpumode, uint32_t line);

/* Whether a leaf in that module says how its thread waited. */
bool flame_is_wait_mark(const struct module *leaf);

/* The node at which a stack of waiting time ends, given that of its leaf. perf's own recordings have no mark for a
 * leaf, and hold only the time that threads were blocked. */
uint32_t flame_label_wait(struct flame_labeller *labeller, uint32_t node, const struct module *leaf);

/* Leaves the tree alone. */
void flame_labeller_free(struct flame_labeller *labeller);
