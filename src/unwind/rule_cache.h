/* Finds the rule for an address of a process, mostly with one look into a table. One for each thread. */
#pragma once

#include "base/map.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

#define RULE_CACHE_BITS 14

/* No user address has this bit. */
#define KEY_INTERRUPTED (UINT64_C(1) << 63)

struct cached_rule {
    const void *space;
    uint64_t key;
    struct rule rule;
};

/* A zeroed one is empty. */
struct rule_cache {
    struct map rulebooks; /* by binary, so that processes share them */

    /* The last that was found. */
    const void *space;
    struct code_region region;
    struct rulebook *book;

    struct cached_rule slots[1 << RULE_CACHE_BITS];
};

/* Where the rules for an instruction are. */
struct location {
    struct rulebook *book; /* NULL where there are none, and then the fallback holds */
    uint64_t file_offset;
    struct rule fallback;
};

/* The input's architecture is one that sear can unwind. */
struct location rule_cache_locate(struct rule_cache *cache, const struct unwind_input *input, uint64_t pc,
                                  bool is_interrupted);

/* The same as rule_cache_find, without the table. */
struct rule rule_cache_look_up(struct rule_cache *cache, const struct unwind_input *input, uint64_t pc,
                               bool is_interrupted);

static inline struct rule rule_cache_find(struct rule_cache *cache, const struct unwind_input *input, uint64_t pc,
                                          bool is_interrupted)
{
    if (UNLIKELY(pc & KEY_INTERRUPTED))
        return (struct rule){.kind = RULE_UNMAPPED};
    uint64_t key = is_interrupted ? pc | KEY_INTERRUPTED : pc;
    struct cached_rule *slot =
        &cache->slots[(key ^ (uintptr_t)input->space) * 0x9e3779b97f4a7c15 >> (64 - RULE_CACHE_BITS)];
    if (UNLIKELY(slot->key != key || slot->space != input->space))
        *slot = (struct cached_rule){input->space, key, rule_cache_look_up(cache, input, pc, is_interrupted)};
    return slot->rule;
}

void rule_cache_forget_spaces(struct rule_cache *cache);
void rule_cache_free(struct rule_cache *cache);
