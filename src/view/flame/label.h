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
    struct map name_by_function; /* plus one */
};

struct flame_label flame_label_thread(struct flame_labeller *labeller, const char *comm);

/* The module and the function may be NULL. */
struct flame_label flame_label_code(struct flame_labeller *labeller, const struct module *module,
                                    const struct function *function, uint32_t cpumode);

/* Leaves the tree alone. */
void flame_labeller_free(struct flame_labeller *labeller);
