/* The samples of a script text, summed by event and stack until it is known which event is drawn. */
#pragma once

#include "view/flame/import/imprints.h"
#include "view/flame/import/text.h"

struct script_label {
    uint32_t name;
    enum flame_kind kind;
};

struct script_event {
    uint64_t samples;
    bool has_periods;
    bool is_declared; /* by the header */
};

struct script_stack {
    uint64_t weight;
    uint32_t event, depth;
};

/* A zeroed one is empty. */
struct script_sums {
    struct intern_table event_names;
    VEC(struct script_event) events;
    struct imprints stack_numbers;
    VEC(struct script_stack) stacks;
    VEC(struct script_label) labels; /* of each stack in turn */
    VEC(struct script_label) key;
};

/* As intern, and quicker if the guess is right. Most samples have the names of the one before. */
static inline uint32_t intern_likely(struct intern_table *table, struct piece text, uint32_t guess)
{
    const struct interned *value = guess < table->values.count ? &table->values.items[guess] : NULL;
    if (LIKELY(value && value->size == piece_size(text) && memcmp(value->bytes, text.start, value->size) == 0))
        return guess;
    return intern(table, text.start, piece_size(text));
}

/* The number of an event. The name is empty where the text gives none. */
uint32_t script_sums_event(struct script_sums *sums, struct piece name, uint32_t guess);

/* A stack is given from the leaf to the thread, and script_sums_add then counts it. */
static inline void script_sums_push(struct script_sums *sums, struct script_label label)
{
    vec_push(&sums->key, label);
}

void script_sums_add(struct script_sums *sums, uint32_t event, uint64_t weight);

/* Forgets the samples so far. */
void script_sums_clear(struct script_sums *sums);

/* Chooses an event, and puts its stacks into the tree. There is at least one sample. */
MUST_USE struct error *script_sums_draw(const struct script_sums *sums, struct flame_tree *tree,
                                        const struct text_source *source);

void script_sums_free(struct script_sums *sums);
