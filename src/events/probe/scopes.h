/* The functions, inlined copies and blocks that debug information describes. */
#pragma once

#include "events/probe/image.h"
#include "events/probe/libdw.h"

struct probe_scope {
    Dwarf_Die die;
    int tag;
    uint64_t entry;
    struct scope_unit *unit;
    struct probe_scope *parent, *first_child, *sibling;
    struct probe_scope *next; /* in its unit; outer ones come first */
};

struct scope_unit {
    Dwarf_Die die;
    struct probe_scope *first; /* the others that have no parent are its siblings */
    struct scope_unit *next;
};

/* A zeroed one is empty. */
struct scope_tree {
    struct libdw dw;
    const struct probe_image *image;
    struct scope_unit *units;
    struct arena arena;
};

/* The image has debug information, and outlives the tree. */
MUST_USE struct error *scope_tree_open(struct scope_tree *tree, const struct probe_image *image);
void scope_tree_close(struct scope_tree *tree);

/* The innermost one, or NULL. */
struct probe_scope *scope_in_unit_at(const struct scope_tree *tree, const struct scope_unit *unit, uint64_t address);
struct probe_scope *scope_at(const struct scope_tree *tree, uint64_t address);

/* The function or inlined copy that it is or that it is a block of. Accepts NULL. */
struct probe_scope *scope_function(struct probe_scope *scope);

/* The function whose frame it runs in. */
struct probe_scope *scope_outermost(struct probe_scope *scope);

/* 0 if unknown. */
int scope_declared_line(const struct libdw *dw, struct probe_scope *function);

/* Demangled, or else as the source has it. */
const char *scope_name(struct scope_tree *tree, struct probe_scope *function);

/* Whether it is a copy of a function that the pattern names, declared in that file if there is one. */
bool scope_matches(const struct scope_tree *tree, struct probe_scope *scope, const char *pattern, const char *file);

/* Whether a call passes through its entry, which is not so for a part that the compiler split off a function. */
bool scope_is_entered(const struct scope_tree *tree, struct probe_scope *function);

/* Whether the path ends in those whole components. */
bool source_path_matches(const char *path, const char *ending);
