/* Turns the "SYMBOL+0xOFFSET (MODULE)" of `perf script` into a frame of the graph, once for each function.
 * The names are those that the recording itself would give. */
#pragma once

#include "view/flame/import/imprints.h"
#include "view/flame/import/text.h"

struct script_place {
    uint32_t name;
    uint8_t kind;  /* an enum flame_kind */
    uint8_t facts; /* whether it has a symbol and a module */
    bool is_described : 1;
    bool is_accepted : 1; /* by the filter, as a sample's leaf */
    bool is_inlined : 1;
};

/* Start it as {tree, source}. */
struct script_places {
    struct flame_tree *tree;
    const struct text_source *source;
    struct imprints functions; /* by symbol and module */
    VEC(struct script_place) by_function;
    struct output text, key;
};

struct script_place script_places_describe(struct script_places *places, struct piece text);

void script_places_free(struct script_places *places);

static inline bool script_address_is_kernel(struct piece address)
{
    return piece_size(address) == 2 * sizeof(uint64_t) && piece_starts_with(address, "ffff");
}

static inline enum flame_kind script_place_kind(struct script_place place, bool is_kernel_address)
{
    return is_kernel_address && place.kind != FLAME_TRUNCATED && place.kind != FLAME_JIT ? FLAME_KERNEL : place.kind;
}
