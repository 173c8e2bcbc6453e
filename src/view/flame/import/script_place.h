/* Turns the "SYMBOL+0xOFFSET (MODULE)" of `perf script` into a frame of the graph, once for each distinct text.
 * The names are those that the recording itself would give. */
#pragma once

#include "view/flame/import/piece.h"
#include "view/flame/import/text.h"

struct script_place {
    uint32_t name;
    enum flame_kind kind;
    unsigned facts;   /* whether it has a symbol and a module */
    bool is_accepted; /* by the filter, as a sample's leaf */
    bool is_inlined;
};

/* Start it as {tree, source}. */
struct script_places {
    struct flame_tree *tree;
    const struct text_source *source;
    struct intern_table texts;
    VEC(struct script_place) by_text;
};

struct script_place script_places_find(struct script_places *places, struct piece address, struct piece text);

void script_places_free(struct script_places *places);
